"""Calls the two marching operators, and gives their samples gradients by the rays.

A sample is o + t * d for a t that counts as fixed. The kernels do not differentiate: a call whose rays need no gradient
is the operator alone.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from . import _checks
from ._gradients import as_rays, check_follows_rays, with_gradient_of
from ._ops import OWN, ops

_SLACK = 2.0**-21  # relative: a ray that starts on the cube's surface may be a few ulps outside it


class Scene(NamedTuple):
    """The leading arguments of both operators."""

    rays_o: Tensor
    rays_d: Tensor
    starts: Tensor
    ends: Tensor
    bitfield: Tensor
    jitter: Tensor | None
    bound: float
    cascades: int
    resolution: int
    contract: bool
    dt_min: float
    dt_max: float
    dt_gamma: float
    flavor: int


def march_packed(
    scene: Scene, align: int, max_steps: int, least: int, capacity: int | None
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Return positions, directions, steps, the ray table and the tally of all the rays' samples."""
    positions, directions, steps, table, tally = ops.march.default(*scene, align, max_steps, least, capacity)
    if _rays_need_gradient(scene, "nears", "fars"):
        ts, spans = steps, table
        if scene.flavor != OWN:  # The other flavors' steps do not hold t itself.
            _, _, ts, spans, _ = ops.march.default(*scene._replace(flavor=OWN), 0, max_steps, 0, steps.shape[0])
        ids = ops.label_samples.default(spans, ts.shape[0])
        positions, directions = _attach(scene, positions, directions, ts, ids)
    return positions, directions, steps, table, tally


def march_alive(scene: Scene, align: int, n_alive: int, n_step: int, alive: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return positions, directions and steps, with `n_step` rows for each live ray."""
    positions, directions, steps = ops.march_alive.default(*scene, align, n_alive, n_step, alive)
    if _rays_need_gradient(scene, "rays_t", "far"):
        ts = ops.march_alive.default(*scene._replace(flavor=OWN), align, n_alive, n_step, alive)[2]
        ids = alive.flatten()[:n_alive, None].expand(n_alive, n_step).flatten()
        ids = torch.nn.functional.pad(ids, (0, ts.shape[0] - ids.shape[0]))
        positions, directions = _attach(scene, positions, directions, ts, ids)
    return positions, directions, steps


def _rays_need_gradient(scene: Scene, starts: str, ends: str) -> bool:
    """Return whether they do, having refused the other arguments' needs. The strings are the caller's names."""
    if not _checks.needs_gradient(scene.rays_o, scene.rays_d, scene.starts, scene.ends, scene.jitter, scene.dt_gamma):
        return False
    _checks.constant("dt_gamma", scene.dt_gamma)
    differentiated = _checks.needs_gradient(scene.rays_o, scene.rays_d)
    for name, value in ((starts, scene.starts), (ends, scene.ends), ("jitter", scene.jitter)):
        check_follows_rays(name, value, scene.rays_o, scene.rays_d)
        if _checks.in_forward_mode() and not differentiated:
            _checks.constant(name, value)
    return differentiated


def _attach(scene: Scene, positions: Tensor, directions: Tensor, ts: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """Return the samples' positions and directions with their gradients, given each one's (t, dt) and ray."""
    rays = torch.cat([as_rays(scene.rays_o), as_rays(scene.rays_d)], 1)
    # Padding, whose dt is 0, goes to a further ray of zeros.
    rows = torch.where(ts[:, 1] > 0, ids, rays.shape[0]).long()
    origins, headings = torch.nn.functional.pad(rays, (0, 0, 0, 1)).index_select(0, rows).chunk(2, 1)
    travelled = ts[:, :1] * headings
    points = origins + travelled
    with torch.no_grad():
        inside = points.abs() - scene.bound < _SLACK * (origins.abs() + travelled.abs())
    points = torch.where(inside, points, points.detach().clamp(-scene.bound, scene.bound))
    if scene.contract:
        norm = points.abs().amax(1, keepdim=True).clamp(min=1)
        points = points * ((2 - 1 / norm) / norm)
    return with_gradient_of(points, positions), with_gradient_of(headings, directions)
