"""A drop-in for torch-ngp's `gridencoder`, with the same arguments, attributes and checkpoints."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from .. import _C, _autograd, _checks
from .._grid import INITIAL_RANGE, MAX_LOG2_ROWS, MAX_RESOLUTION, GridSpec, level_offsets, scale_between
from ._offsets import read_offsets

__all__ = ["GridEncoder", "grid_encode"]


def _spec(
    offsets: Tensor,
    per_level_scale: float,
    base_resolution: float,
    gridtype: int,
    align_corners: bool,
    interpolation: int,
) -> GridSpec:
    return GridSpec(
        offsets=read_offsets(offsets),
        per_level_scale=_checks.number("per_level_scale", per_level_scale),
        base_resolution=_checks.number("base_resolution", base_resolution),
        tiled=_checks.choice("gridtype", gridtype, (0, 1)) == 1,
        align_corners=bool(align_corners),
        smoothstep=_checks.choice("interpolation", interpolation, (0, 1)) == 1,
    )


def _autocasting(tensor: Tensor) -> bool:
    if tensor.is_cuda:
        return torch.is_autocast_enabled()
    try:
        return torch.is_autocast_enabled("cpu")
    except TypeError:  # It takes no device before torch 2.4.
        return torch.is_autocast_cpu_enabled()


def grid_encode(
    inputs: Tensor,
    embeddings: Tensor,
    offsets: Tensor,
    per_level_scale: float,
    base_resolution: int,
    calc_grad_inputs: bool = False,
    gridtype: int = 0,
    align_corners: bool = False,
    interpolation: int = 0,
) -> Tensor:
    """Encode points of the unit cube. A point outside it, or with a NaN, has zero features and zero gradients.

    Args:
        inputs: [..., D], read as float32.
        embeddings: The table, [rows, C].
        offsets: [L + 1]; level l owns the rows from offsets[l] up to offsets[l + 1].
        per_level_scale: The ratio of a level's resolution to that of the one before.
        base_resolution: Resolution of the first level.
        calc_grad_inputs: Without this, `inputs` gets no gradient even if it requires one.
        gridtype: 0 for hash, 1 for tiled.
        align_corners: Put a vertex of every level on the origin, instead of half a cell outside it.
        interpolation: 0 for linear, 1 for smoothstep.

    Returns:
        [..., L * C] with the table's dtype. Under autocast of any dtype it is float16, if C is even.
    """
    inputs = _checks.points(inputs)
    if _checks.tensor("embeddings", embeddings).dim() != 2:
        raise ValueError(f"embeddings must have shape [rows, channels], not {list(embeddings.shape)}")
    spec = _spec(offsets, per_level_scale, base_resolution, gridtype, align_corners, interpolation)
    halve = _autocasting(embeddings) and embeddings.is_floating_point() and embeddings.shape[1] % 2 == 0
    dtype = torch.float16 if halve else embeddings.dtype
    return _autograd.encode(inputs if calc_grad_inputs else inputs.detach(), embeddings, spec, dtype)


class GridEncoder(nn.Module):
    """A trainable multiresolution grid over [-bound, bound] ** input_dim.

    The state_dict holds `embeddings` and `offsets`. It does not hold the scale, the grid type, the alignment or the
    interpolation, so construct the encoder with those that it was trained with.
    """

    offsets: Tensor

    def __init__(
        self,
        input_dim: int = 3,
        num_levels: int = 16,
        level_dim: int = 2,
        per_level_scale: float = 2,
        base_resolution: int = 16,
        log2_hashmap_size: int = 19,
        desired_resolution: float | None = None,
        gridtype: str = "hash",
        align_corners: bool = False,
        interpolation: str = "linear",
    ) -> None:
        super().__init__()
        self.input_dim = _checks.integer("input_dim", input_dim, 1, _C.MAX_DIMS)
        self.num_levels = _checks.integer("num_levels", num_levels, 1, _C.MAX_LEVELS)
        self.level_dim = _checks.integer("level_dim", level_dim, 1)
        self.base_resolution = _checks.integer("base_resolution", base_resolution, 1, MAX_RESOLUTION)
        self.log2_hashmap_size = _checks.integer("log2_hashmap_size", log2_hashmap_size, 0, MAX_LOG2_ROWS)
        self.per_level_scale = self._checked_scale(per_level_scale, desired_resolution)
        self.gridtype = gridtype
        self.gridtype_id = _checks.choice("gridtype", gridtype, ("hash", "tiled"))
        self.interpolation = interpolation
        self.interp_id = _checks.choice("interpolation", interpolation, ("linear", "smoothstep"))
        self.align_corners = align_corners
        self.output_dim = self.num_levels * self.level_dim
        self.max_params: int = 2**self.log2_hashmap_size

        offsets = level_offsets(
            dims=self.input_dim,
            levels=self.num_levels,
            base_resolution=self.base_resolution,
            per_level_scale=self.per_level_scale,
            max_rows=self.max_params,
            align_corners=align_corners,
        )
        if offsets[-1] > torch.iinfo(torch.int32).max:
            raise ValueError(f"log2_hashmap_size gives {offsets[-1]} rows, more than int32 offsets can count")
        self.n_params = offsets[-1] * self.level_dim
        self.register_buffer("offsets", torch.tensor(offsets, dtype=torch.int32))
        self.embeddings = nn.Parameter(torch.empty(offsets[-1], self.level_dim))
        self.reset_parameters()

    def _checked_scale(self, per_level_scale: float, desired_resolution: float | None) -> float:
        if desired_resolution is None:
            name, scale = "per_level_scale", _checks.positive("per_level_scale", per_level_scale)
        else:
            name = "desired_resolution"
            scale = scale_between(self.base_resolution, _checks.positive(name, desired_resolution), self.num_levels)
        if (self.num_levels - 1) * math.log2(scale) > math.log2(MAX_RESOLUTION / self.base_resolution):
            raise ValueError(f"{name} gives the last of {self.num_levels} levels a resolution above 2^31")
        return scale

    def reset_parameters(self) -> None:
        """Fill the table with small uniform noise."""
        nn.init.uniform_(self.embeddings, -INITIAL_RANGE, INITIAL_RANGE)

    def _to_unit_cube(self, inputs: Tensor, bound: float | Tensor) -> Tensor:
        if not isinstance(bound, Tensor):  # Looking at a tensor's values would wait for the GPU.
            bound = _checks.positive("bound", bound)
        return (_checks.points(inputs, self.input_dim) + bound) / (2 * bound)

    def forward(self, inputs: Tensor, bound: float | Tensor = 1) -> Tensor:
        """Encode [..., input_dim] in [-bound, bound] as [..., output_dim]; see `grid_encode`."""
        return grid_encode(
            self._to_unit_cube(inputs, bound),
            self.embeddings,
            self.offsets,
            self.per_level_scale,
            self.base_resolution,
            True,
            self.gridtype_id,
            self.align_corners,
            self.interp_id,
        )

    def grad_total_variation(
        self, weight: float = 1e-7, inputs: Tensor | None = None, bound: float | Tensor = 1, B: int = 1000000
    ) -> None:
        """Add the gradient of a total-variation penalty to `embeddings.grad`. Call it between backward and step.

        The penalty is summed, not averaged, over `inputs` in [-bound, bound], or else over `B` random points.
        """
        if self.embeddings.grad is None:
            raise ValueError("embeddings.grad is None: call grad_total_variation after backward")
        weight = _checks.number("weight", weight)
        spec = _spec(
            self.offsets,
            self.per_level_scale,
            self.base_resolution,
            self.gridtype_id,
            self.align_corners,
            self.interp_id,
        )
        with torch.no_grad():
            if inputs is None:
                shape = (_checks.integer("B", B, 0), self.input_dim)
                points = torch.rand(shape, dtype=torch.float32, device=self.embeddings.device)
            else:
                points = _autograd.flatten_points(self._to_unit_cube(inputs, bound)).float()
            self.embeddings.grad.add_(_C.grad_total_variation(points, self.embeddings, spec, weight))

    def extra_repr(self) -> str:
        return (
            f"input_dim={self.input_dim}, num_levels={self.num_levels}, level_dim={self.level_dim}, "
            f"per_level_scale={self.per_level_scale:.6g}, base_resolution={self.base_resolution}, "
            f"log2_hashmap_size={self.log2_hashmap_size}, gridtype={self.gridtype!r}, "
            f"align_corners={self.align_corners}, interpolation={self.interpolation!r}"
        )
