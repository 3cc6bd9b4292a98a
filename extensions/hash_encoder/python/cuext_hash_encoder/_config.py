"""The shape of a multiresolution grid."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from . import _C, _checks
from ._grid import MAX_LOG2_ROWS, MAX_RESOLUTION, GridSpec, level_offsets, scale_between


@dataclass(frozen=True)
class GridConfig:
    """Everything that gives a table its meaning. A trained table is valid only with the config it was trained with.

    Attributes:
        dims: Coordinates of a point, 1 to 5.
        levels: Number of resolutions, 1 to 128.
        channels: Features on each level.
        base_resolution: Resolution of the first level.
        max_resolution: Resolution of the last level; those between form a geometric series.
        log2_max_rows: A level has at most 2 ** log2_max_rows rows of the table.
        indexing: How a level with more vertices than rows shares them: by "hash", or "tiled" by wrapping around.
        interpolation: "linear", or "smoothstep" for a continuous first derivative.
        align_corners: Put a vertex of every level on the origin, instead of half a cell outside it.
    """

    dims: int = 3
    levels: int = 16
    channels: int = 2
    base_resolution: int = 16
    max_resolution: int = 2048
    log2_max_rows: int = 19
    indexing: Literal["hash", "tiled"] = "hash"
    interpolation: Literal["linear", "smoothstep"] = "linear"
    align_corners: bool = False

    def __post_init__(self) -> None:
        _checks.integer("dims", self.dims, 1, _C.MAX_DIMS)
        _checks.integer("levels", self.levels, 1, _C.MAX_LEVELS)
        _checks.integer("channels", self.channels, 1)
        _checks.integer("base_resolution", self.base_resolution, 1, MAX_RESOLUTION)
        _checks.integer("max_resolution", self.max_resolution, self.base_resolution, MAX_RESOLUTION)
        _checks.integer("log2_max_rows", self.log2_max_rows, 3, MAX_LOG2_ROWS)
        _checks.choice("indexing", self.indexing, ("hash", "tiled"))
        _checks.choice("interpolation", self.interpolation, ("linear", "smoothstep"))
        _checks.choice("align_corners", self.align_corners, (False, True))

    @property
    def output_dim(self) -> int:
        """Features of a point: levels * channels."""
        return self.levels * self.channels

    @property
    def per_level_scale(self) -> float:
        """The ratio of a level's resolution to that of the one before."""
        return scale_between(self.base_resolution, self.max_resolution, self.levels)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Level l owns the table's rows from offsets[l] up to offsets[l + 1]."""
        return level_offsets(
            dims=int(self.dims),
            levels=self.levels,
            base_resolution=self.base_resolution,
            per_level_scale=self.per_level_scale,
            max_rows=2 ** int(self.log2_max_rows),
            align_corners=self.align_corners,
        )

    @property
    def embeddings_shape(self) -> tuple[int, int]:
        """The table's rows and channels."""
        return self.offsets[-1], self.channels


def grid_spec(config: GridConfig) -> GridSpec:
    """Describe `config` to the kernels."""
    return GridSpec(
        offsets=config.offsets,
        per_level_scale=config.per_level_scale,
        base_resolution=float(config.base_resolution),
        tiled=config.indexing == "tiled",
        align_corners=bool(config.align_corners),
        smoothstep=config.interpolation == "smoothstep",
    )
