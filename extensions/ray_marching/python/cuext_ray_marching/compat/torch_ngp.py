"""torch-ngp's `raymarching`, which is also stable-dreamfusion's from before 2023-01-31.

A row of `deltas` is the length of the sample's step, and the distance to its end from the end of the previous sample's
step or from the ray's start. A row of `rays` is a ray's index, its offset and its count.
"""

from __future__ import annotations

import torch
from torch import Tensor

from .. import _checks
from .._composite import composite_alive, composite_as
from .._ops import MAX_INT, TORCH_NGP
from .._sampling import march_alive, march_packed
from ._shared import morton3D, morton3D_invert, near_far_from_aabb, packbits, scene, sph_from_ray

__all__ = [
    "composite_rays",
    "composite_rays_train",
    "march_rays",
    "march_rays_train",
    "morton3D",
    "morton3D_invert",
    "near_far_from_aabb",
    "packbits",
    "sph_from_ray",
]


def march_rays_train(
    rays_o: Tensor,
    rays_d: Tensor,
    bound: float,
    density_bitfield: Tensor,
    C: int,
    H: int,
    nears: Tensor,
    fars: Tensor,
    step_counter: Tensor | None = None,
    mean_count: int = -1,
    perturb: bool = False,
    align: int = -1,
    force_all_rays: bool = False,
    dt_gamma: float = 0,
    max_steps: int = 1024,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return every ray's samples, packed in ray order: xyzs [M, 3], dirs [M, 3], deltas [M, 2] and rays [N, 3].

    No ray is ever dropped. Unless `force_all_rays` is set, M is at least `mean_count`. A positive `align` then raises
    it to the next larger multiple. Padding is zero. `step_counter`, int32 [2], gains the numbers of samples and of
    rays, and stops at int32's largest value. xyzs and dirs are differentiable by the rays, with each sample's t held
    fixed.
    """
    if step_counter is not None:
        if _checks.tensor("step_counter", step_counter).dtype != torch.int32:
            raise TypeError(f"step_counter must be int32, not {step_counter.dtype}")
        if step_counter.shape != (2,):
            raise ValueError(f"step_counter must have shape [2], not {list(step_counter.shape)}")
    lines, grid = (rays_o, rays_d, nears, fars), (bound, density_bitfield, C, H)
    leading = scene(TORCH_NGP, lines, grid, None, perturb, dt_gamma, max_steps, False)
    least = 0 if force_all_rays else mean_count
    xyzs, dirs, deltas, rays, tally = march_packed(leading, align, max_steps, least, None)
    if step_counter is not None:
        step_counter.copy_((tally[:2].to(step_counter.device) + step_counter).clamp_(max=MAX_INT))
    return xyzs, dirs, deltas, rays


def composite_rays_train(
    sigmas: Tensor, rgbs: Tensor, deltas: Tensor, rays: Tensor, T_thresh: float = 1e-4
) -> tuple[Tensor, Tensor, Tensor]:
    """Return weights_sum [N], depth [N] and image [N, channels], all differentiable by sigmas and rgbs.

    Depth is measured from where the ray started.
    """
    _, weights_sum, depth, image = composite_as(TORCH_NGP, sigmas, rgbs, deltas, rays, T_thresh, False)
    return weights_sum, depth, image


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
    align: int = -1,
    perturb: bool = False,
    dt_gamma: float = 0,
    max_steps: int = 1024,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return xyzs, dirs and deltas with `n_step` rows for each live ray: its next samples, then zeros.

    A positive `align` pads them to the next larger multiple. Rays go on from `rays_t`, so `near` is not read.
    """
    lines, grid = (rays_o, rays_d, rays_t, far), (bound, density_bitfield, C, H)
    leading = scene(TORCH_NGP, lines, grid, n_alive, perturb, dt_gamma, max_steps, False)
    return march_alive(leading, align, n_alive, n_step, rays_alive)


def composite_rays(
    n_alive: int,
    n_step: int,
    rays_alive: Tensor,
    rays_t: Tensor,
    sigmas: Tensor,
    rgbs: Tensor,
    deltas: Tensor,
    weights_sum: Tensor,
    depth: Tensor,
    image: Tensor,
    T_thresh: float = 1e-2,
) -> tuple[()]:
    """Add the samples from `march_rays` to weights_sum, depth and image, in place and without gradients.

    A ray that has ended gets -1 in `rays_alive`. The others have their `rays_t` moved on. Depth is measured from the
    ray's origin.
    """
    medium = (sigmas, rgbs, deltas, T_thresh, False, TORCH_NGP)
    composite_alive(medium, (n_alive, n_step, rays_alive, rays_t), (weights_sum, depth, image))
    return ()
