"""A grid that learns which parts of a scene are empty."""

from __future__ import annotations

import math
from typing import Any, Callable

import torch
from torch import Tensor, nn

from . import _checks
from ._march import DIAGONAL, checked_resolution, march
from ._ops import ops
from ._types import Samples

_BOUND = "cuext_bound"  # in a state_dict's metadata, so that its keys stay torch-ngp's


class OccupancyGrid(nn.Module):
    """Nested grids over the cube [-bound, bound]^3, of which cascade c has the half-width min(2^c, bound).

    Every cell counts as occupied until the first `update`. The state_dict has the buffers of torch-ngp's renderer:
    `density_grid`, float32 [cascades, resolution^3] in Morton order, and `density_bitfield`, with a bit for each cell.
    A cell whose density you make negative is never updated, and is empty after the next update.
    """

    density_grid: Tensor
    density_bitfield: Tensor
    aabb: Tensor

    def __init__(self, bound: float = 1.0, resolution: int = 128, *, device: torch.device | str | None = None) -> None:
        super().__init__()
        _checks.constant("bound", bound)
        self.bound = _checks.positive("bound", bound)
        if self.bound > 2**31:
            raise ValueError(f"bound must be at most 2^31, not {bound}")
        self.resolution = checked_resolution(resolution)
        self.cascades = 1 + max(0, math.ceil(math.log2(self.bound)))
        cells = self.resolution**3
        self.register_buffer("density_grid", torch.zeros(self.cascades, cells, dtype=torch.float32, device=device))
        bits = torch.full((self.cascades * cells // 8,), 255, dtype=torch.uint8, device=device)
        self.register_buffer("density_bitfield", bits)
        aabb = torch.tensor([-self.bound] * 3 + [self.bound] * 3, dtype=torch.float32, device=device)
        self.register_buffer("aabb", aabb, persistent=False)

    def extra_repr(self) -> str:
        return f"bound={self.bound}, resolution={self.resolution}, cascades={self.cascades}"

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        getattr(destination, "_metadata", {}).get(prefix[:-1], {})[_BOUND] = self.bound

    def _load_from_state_dict(self, state: Any, prefix: str, metadata: Any, *rest: Any) -> None:
        saved, errors = metadata.get(_BOUND, self.bound), rest[-1]
        if saved != self.bound and any(prefix + name in state for name in ("density_grid", "density_bitfield")):
            errors.append(f"{prefix}density_grid was saved by a grid of bound {saved}, but this one has {self.bound}")
        else:
            super()._load_from_state_dict(state, prefix, metadata, *rest)

    def occupied_fraction(self) -> float:
        """Return the share of all cascades' cells that are occupied."""
        ones = sum(int((self.density_bitfield >> bit & 1).sum()) for bit in range(8))
        return ones / self.density_grid.numel()

    def update(
        self,
        density: Callable[[Tensor], Tensor],
        *,
        decay: float = 0.95,
        threshold: float = 0.01,
        fraction: float = 1.0,
        batch_size: int = 2**19,
    ) -> None:
        """Measure the density at a random point of each cell, and decide anew which cells are occupied.

        Args:
            density: Maps points [K, 3] to K densities. It is called without gradients. A NaN counts as 0.
            decay: A measured cell keeps the larger of the new density and its old one times this.
            threshold: Cells above this density are occupied. So are those that reach the grid's mean density, which
                keeps a faint scene alive early in training.
            fraction: The share of the cells to measure, drawn at random.
            batch_size: The most points in one call of `density`.
        """
        threshold = _checks.number("threshold", threshold)
        batch_size = _checks.integer("batch_size", batch_size, 1)
        for name, value in (("decay", decay), ("fraction", fraction)):
            if not 0 <= _checks.number(name, value) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {value}")
        with torch.no_grad():
            for cascade in range(self.cascades):
                for cells in torch.split(self._draw_cells(fraction), batch_size):
                    self._measure(density, cascade, cells, decay)
            # Just below the mean, so that rounding cannot empty a uniform grid.
            mean = 0.999 * float(self.density_grid.clamp(min=0).mean(dtype=torch.float64))
            ops.pack_bits.default(self.density_grid, max(min(threshold, mean), 0.0), self.density_bitfield)

    def _draw_cells(self, fraction: float) -> Tensor:
        cells, device = self.resolution**3, self.density_grid.device
        if fraction == 1:
            return torch.arange(cells, device=device)
        return torch.randperm(cells, device=device)[: math.ceil(fraction * cells)]

    def _measure(self, density: Callable[[Tensor], Tensor], cascade: int, cells: Tensor, decay: float) -> None:
        corners = ops.decode_morton.default(cells.int())
        points = (corners + torch.rand_like(corners, dtype=torch.float32)) * (2 / self.resolution) - 1
        values = _checks.tensor("the result of density", density(points * min(2.0**cascade, self.bound)))
        if values.numel() != len(cells):
            raise ValueError(f"density must return {len(cells)} values, one a point, not shape {list(values.shape)}")
        old = self.density_grid[cascade, cells]
        new = torch.maximum(old * decay, values.reshape(-1).to(old).nan_to_num(0.0))
        self.density_grid[cascade, cells] = torch.where(old < 0, old, new)

    def march(
        self,
        rays_o: Tensor,
        rays_d: Tensor,
        *,
        perturb: bool = False,
        min_near: float = 0.0,
        step_size: float | None = None,
        dt_gamma: float = 0.0,
        max_steps: int | None = None,
        contract: bool = False,
        capacity: int | None = None,
    ) -> Samples:
        """Sample the rays [..., 3] where they cross occupied cells. The function `march` explains most options.

        `perturb` starts each ray a random fraction of a step later. `step_size` defaults to a 1024th of the finest
        cascade's diagonal.
        """
        _checks.constant("min_near", min_near)
        nears, fars = ops.intersect_box.default(rays_o, rays_d, self.aabb, min_near)  # Marching holds t fixed.
        return march(
            rays_o,
            rays_d,
            nears,
            fars,
            self.density_bitfield,
            bound=self.bound,
            cascades=self.cascades,
            resolution=self.resolution,
            step_size=DIAGONAL / 1024 * min(self.bound, 1.0) if step_size is None else step_size,
            dt_gamma=dt_gamma,
            max_steps=max_steps,
            jitter=torch.rand_like(nears) if perturb else None,
            contract=contract,
            capacity=capacity,
        )

    forward = march
