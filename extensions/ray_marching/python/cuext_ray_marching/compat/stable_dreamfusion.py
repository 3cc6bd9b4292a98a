"""stable-dreamfusion's `raymarching`, as it has been since 2023-01-31. For earlier checkouts, use `torch_ngp`.

A row of `ts` is the t at the end of the sample's step, and the step's length. A row of `rays` is an offset and a count.
"""

from __future__ import annotations

from torch import Tensor

from .._composite import composite_alive, composite_as
from .._ops import STABLE_DREAMFUSION, ops
from .._sampling import march_alive, march_packed
from ._shared import morton3D, morton3D_invert, near_far_from_aabb, packbits, scene, sph_from_ray

__all__ = [
    "composite_rays",
    "composite_rays_train",
    "flatten_rays",
    "march_rays",
    "march_rays_train",
    "morton3D",
    "morton3D_invert",
    "near_far_from_aabb",
    "packbits",
    "sph_from_ray",
]


def flatten_rays(rays: Tensor, M: int) -> Tensor:
    """Return the ray of each of the M samples, as int32. A sample of no ray gets 0."""
    ids: Tensor = ops.label_samples.default(rays, M)
    return ids


def march_rays_train(
    rays_o: Tensor,
    rays_d: Tensor,
    bound: float,
    density_bitfield: Tensor,
    C: int,
    H: int,
    nears: Tensor,
    fars: Tensor,
    perturb: bool = False,
    dt_gamma: float = 0,
    max_steps: int = 1024,
    contract: bool = False,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return every ray's samples, packed in ray order: xyzs [M, 3], dirs [M, 3], ts [M, 2] and rays [N, 2].

    xyzs and dirs are differentiable by the rays, with each sample's t held fixed.
    """
    lines, grid = (rays_o, rays_d, nears, fars), (bound, density_bitfield, C, H)
    leading = scene(STABLE_DREAMFUSION, lines, grid, None, perturb, dt_gamma, max_steps, contract)
    xyzs, dirs, ts, rays, _ = march_packed(leading, 0, max_steps, 0, None)
    return xyzs, dirs, ts, rays


def composite_rays_train(
    sigmas: Tensor, rgbs: Tensor, ts: Tensor, rays: Tensor, T_thresh: float = 1e-4, binarize: bool = False
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return weights [M], weights_sum [N], depth [N] and image [N, channels], all differentiable by sigmas and rgbs.

    `binarize` rounds each alpha to 0 or 1. The gradient is then the usual formula on the rounded values.
    """
    return composite_as(STABLE_DREAMFUSION, sigmas, rgbs, ts, rays, T_thresh, bool(binarize))


def march_rays(
    n_alive: int,
    n_step: int,
    rays_alive: Tensor,
    rays_t: Tensor,
    rays_o: Tensor,
    rays_d: Tensor,
    bound: float,
    density_bitfield: Tensor,
    C: int,
    H: int,
    near: Tensor,
    far: Tensor,
    perturb: bool = False,
    dt_gamma: float = 0,
    max_steps: int = 1024,
    contract: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return xyzs, dirs and ts with `n_step` rows for each live ray: its next samples, then zeros.

    Rays go on from `rays_t`, so `near` is not read.
    """
    lines, grid = (rays_o, rays_d, rays_t, far), (bound, density_bitfield, C, H)
    leading = scene(STABLE_DREAMFUSION, lines, grid, n_alive, perturb, dt_gamma, max_steps, contract)
    return march_alive(leading, 0, n_alive, n_step, rays_alive)


def composite_rays(
    n_alive: int,
    n_step: int,
    rays_alive: Tensor,
    rays_t: Tensor,
    sigmas: Tensor,
    rgbs: Tensor,
    ts: Tensor,
    weights_sum: Tensor,
    depth: Tensor,
    image: Tensor,
    T_thresh: float = 1e-2,
    binarize: bool = False,
) -> tuple[()]:
    """Add the samples from `march_rays` to weights_sum, depth and image, in place and without gradients.

    A ray that has ended gets -1 in `rays_alive`. The others have their `rays_t` moved on.
    """
    medium = (sigmas, rgbs, ts, T_thresh, bool(binarize), STABLE_DREAMFUSION)
    composite_alive(medium, (n_alive, n_step, rays_alive, rays_t), (weights_sum, depth, image))
    return ()
