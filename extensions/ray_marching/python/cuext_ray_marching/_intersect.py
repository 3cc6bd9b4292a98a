"""Where rays meet a box or a sphere, and the gradients of that by the rays."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from . import _checks
from ._gradients import as_rays, mark_as_from_rays, with_gradient_of
from ._ops import ops

_MISS = torch.finfo(torch.float32).max


def intersect_box(rays_o: Tensor, rays_d: Tensor, aabb: Tensor, min_near: float = 0.0) -> tuple[Tensor, Tensor]:
    """Return the t at which each of the rays [..., 3] enters and leaves a box, as two float32 [N].

    `aabb` is three minima, then three maxima. Nears are raised to `min_near`. A ray has nothing to sample unless
    near < far: a miss gives float32's largest value for both. Both are differentiable by the rays.
    """
    nears, fars = ops.intersect_box.default(rays_o, rays_d, aabb, min_near)
    if not _checks.needs_gradient(rays_o, rays_d, aabb, min_near):
        return nears, fars
    _checks.constant("aabb", aabb)
    _checks.constant("min_near", min_near)
    origins, directions = as_rays(rays_o), as_rays(rays_d)
    hit = fars < _MISS
    crosses = hit[:, None] & directions.detach().reciprocal().isfinite()
    faces = (aabb.reshape(2, 1, 3).float() - torch.where(crosses, origins, 0)) / torch.where(crosses, directions, 1)
    entries = torch.where(crosses, faces.amin(0), -math.inf).amax(1)
    exits = torch.where(crosses, faces.amax(0), math.inf).amin(1)
    entries, exits = torch.where(hit & (nears > min_near), entries, 0), torch.where(hit, exits, 0)
    nears, fars = with_gradient_of(entries, nears), with_gradient_of(exits, fars)
    mark_as_from_rays(nears, fars)
    return nears, fars


def intersect_sphere(rays_o: Tensor, rays_d: Tensor, radius: float) -> Tensor:
    """Return the two angles at which each ray leaves a sphere about the origin. A miss or a pole has no gradient."""
    angles: Tensor = ops.intersect_sphere.default(rays_o, rays_d, radius)
    if not _checks.needs_gradient(rays_o, rays_d, radius):
        return angles
    _checks.constant("radius", radius)
    origins, directions = as_rays(rays_o), as_rays(rays_d)
    x, _, z = _leaving_point(origins.detach(), directions.detach(), radius).unbind(1)
    smooth = (x * x + z * z > 0)[:, None]
    x, y, z = _leaving_point(torch.where(smooth, origins, 0), torch.where(smooth, directions, 1), radius).unbind(1)
    formula = torch.stack([torch.atan2(torch.hypot(x, z), y) * 2, torch.atan2(z, x)], 1) / math.pi
    return with_gradient_of(formula, angles)


def _leaving_point(origins: Tensor, directions: Tensor, radius: float) -> Tensor:
    """Return it as [N, 3], which is NaN for a ray that misses or only touches the sphere."""
    speed, along = directions.square().sum(1), (origins * directions).sum(1)
    discriminant = along * along - speed * (origins.square().sum(1) - radius * radius)
    t = (torch.where(discriminant > 0, discriminant, math.nan).sqrt() - along) / speed
    return origins + t[:, None] * directions
