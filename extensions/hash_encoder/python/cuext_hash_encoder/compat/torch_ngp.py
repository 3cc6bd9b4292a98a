"""A drop-in for torch-ngp's `gridencoder`, with the same arguments, attributes and checkpoints."""

from __future__ import annotations

from typing import Sequence

from torch import Tensor

from . import _base

__all__ = ["GridEncoder", "grid_encode"]


def grid_encode(
    inputs: Tensor,
    embeddings: Tensor,
    offsets: Tensor,
    per_level_scale: float,
    base_resolution: int,
    calc_grad_inputs: bool | None = None,
    gridtype: int = 0,
    align_corners: bool = False,
    interpolation: int = 0,
    *,
    resolutions: Sequence[int] | None = None,
) -> Tensor:
    """Encode points of the unit cube. A point outside it, or with a NaN, has zero features and zero gradients.

    Args:
        inputs: [..., D], read as float32.
        embeddings: The table, [rows, C].
        offsets: [L + 1]; level l owns the rows from offsets[l] up to offsets[l + 1].
        per_level_scale: The ratio of a level's resolution to that of the one before.
        base_resolution: Resolution of the first level.
        calc_grad_inputs: False withholds the gradient of `inputs`. By default it gets one if it requires one.
        gridtype: 0 for hash, 1 for tiled.
        align_corners: Put a vertex of every level on the origin, instead of half a cell outside it.
        interpolation: 0 for linear, 1 for smoothstep.
        resolutions: As `GridConfig.pinned_resolutions`. The originals have no such argument.

    Returns:
        [..., L * C] with the table's dtype. Under autocast of any dtype it is float16, if C is even.
    """
    spec = _base.grid_spec(
        "torch_ngp",
        offsets,
        per_level_scale,
        base_resolution,
        gridtype,
        align_corners,
        interpolation,
        resolutions=resolutions,
    )
    return _base.encode("torch_ngp", inputs, embeddings, spec, calc_grad_inputs)


class GridEncoder(_base.RegularisedEncoder):
    """torch-ngp's encoder, and stable-dreamfusion's from before 2023-04-15."""

    _LAYOUT = "torch_ngp"

    def forward(self, inputs: Tensor, bound: float | Tensor = 1) -> Tensor:
        """Encode [..., input_dim] in [-bound, bound] as [..., output_dim]; see `grid_encode`."""
        return self._encode(*self._prepare(inputs, bound))
