"""Finding where along its rays a batch is to be sampled."""

from __future__ import annotations

import math

from torch import Tensor

from . import _checks
from ._ops import MAX_INT, OWN, ops
from ._types import Samples

DIAGONAL = 2 * math.sqrt(3)  # of the cube [-1, 1]^3


def checked_length(name: str, value: float) -> float:
    """Return `value` as a float that is positive in float32 too."""
    result = _checks.number(name, value)
    if not 2.0**-126 <= result < 2.0**127:
        raise ValueError(f"{name} must be positive and finite in float32, not {value}")
    return result


def checked_resolution(resolution: int) -> int:
    """Return `resolution` if Morton order can number a grid of that many cells a side."""
    result = _checks.integer("resolution", resolution, 2, 1024)
    if result & (result - 1):
        raise ValueError(f"resolution must be a power of two, not {result}")
    return result


def intersect_box(rays_o: Tensor, rays_d: Tensor, aabb: Tensor, min_near: float = 0.0) -> tuple[Tensor, Tensor]:
    """Return the t at which each of the rays [..., 3] enters and leaves a box, as two float32 [N].

    `aabb` is three minima, then three maxima. Nears are raised to `min_near`. A ray has nothing to sample unless
    near < far: a miss gives float32's largest value for both.
    """
    nears, fars = ops.intersect_box.default(rays_o, rays_d, aabb, min_near)
    return nears, fars


def march(
    rays_o: Tensor,
    rays_d: Tensor,
    nears: Tensor,
    fars: Tensor,
    density_bitfield: Tensor,
    *,
    bound: float = 1.0,
    cascades: int = 1,
    resolution: int = 128,
    step_size: float = DIAGONAL / 1024,
    dt_gamma: float = 0.0,
    max_steps: int | None = None,
    jitter: Tensor | None = None,
    contract: bool = False,
    capacity: int | None = None,
) -> Samples:
    """Step along each ray from near to far, and return the points that lie in occupied cells. They have no gradient.

    Args:
        rays_o, rays_d: Origins and directions [..., 3], N of each. Distances are in units of the direction's length.
        nears, fars: N each.
        density_bitfield: uint8, with a bit for each cell of each cascade, in Morton order.
        bound, cascades, resolution: Cascade c is a cube of half-width min(2^c, bound), `resolution` cells a side.
        step_size, dt_gamma: The step is t * dt_gamma, at most a coarsest cell's diagonal and at least step_size.
        max_steps: The most samples to take on one ray.
        jitter: N fractions of a step, by which the rays start later.
        contract: Map a point of max-norm m > 1 to the norm 2 - 1/m, both to find its cell and in the result.
        capacity: Return exactly this many rows, and do not wait for the GPU. See `Samples.total`.
    """
    cascades, resolution = _checks.integer("cascades", cascades, 1, 32), checked_resolution(resolution)
    dt_min = checked_length("step_size", step_size)
    dt_max = max(dt_min, DIAGONAL * checked_length("bound", bound) / resolution)
    rays = (rays_o, rays_d, nears, fars)
    grid = (bound, cascades, resolution, bool(contract))
    limits = (MAX_INT if max_steps is None else max_steps, 0, capacity)
    positions, directions, ts, table, tally = ops.march.default(
        *rays, density_bitfield, jitter, *grid, dt_min, dt_max, dt_gamma, OWN, 0, *limits
    )
    return Samples(positions, directions, ts, table, tally[0])
