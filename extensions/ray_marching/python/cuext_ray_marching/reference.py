"""The kernels' maths in plain torch: slow, for well-formed input, and for checking them against."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ._types import Rendering, Samples


def intersect_box(rays_o: Tensor, rays_d: Tensor, aabb: Tensor, min_near: float = 0.0) -> tuple[Tensor, Tensor]:
    """As the package's `intersect_box`, for rays [N, 3] that do not run along a face."""
    faces = (aabb.view(2, 1, 3) - rays_o) * rays_d.reciprocal()
    nears, fars = faces.amin(0).amax(1), faces.amax(0).amin(1)
    missed, nothing = nears > fars, torch.finfo(torch.float32).max
    return nears.clamp(min=min_near).masked_fill(missed, nothing), fars.masked_fill(missed, nothing)


def morton(cells: Tensor) -> Tensor:
    """Return the Morton codes of the integer coordinates [..., 3], as int64."""
    bits = torch.arange(10, device=cells.device)
    places = 3 * bits + torch.arange(3, device=cells.device)[:, None]
    return ((cells.long()[..., None] >> bits & 1) << places).sum((-2, -1))


def _fma(a: Tensor, b: Tensor, c: Tensor | float) -> Tensor:
    """Return a * b + c in float32 without rounding the product, which float64 holds exactly."""
    return (a.double() * b.double() + c).float()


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
    step_size: float = 2 * math.sqrt(3) / 1024,
    dt_gamma: float = 0.0,
    max_steps: int | None = None,
    jitter: Tensor | None = None,
    contract: bool = False,
    max_step_size: float | None = None,
) -> Samples:
    """As the package's `march`, for float32 rays [N, 3]. `max_step_size` replaces the limit on a step's growth."""
    longest = max(step_size, 2 * math.sqrt(3) * bound / resolution) if max_step_size is None else max_step_size

    def step(t: Tensor) -> Tensor:
        return (t * dt_gamma).clamp(min=step_size).clamp(max=longest)

    t = (nears if jitter is None else _fma(step(nears), jitter, nears)).detach()
    resume, counts = t, torch.zeros_like(nears, dtype=torch.int32)
    rounds = []
    while True:  # All rays take one step in each round.
        dt = step(t)
        free = _fma(t[:, None], rays_d, rays_o)
        clamped = free.detach().clamp(-bound, bound)
        # A coordinate that only rounding has put outside the cube keeps its gradient.
        inside = (free - clamped).abs() < 2**-21 * (rays_o.abs() + (t[:, None] * rays_d).abs()) + 2**-126
        points = clamped + torch.where(inside, free - free.detach(), 0)
        norm = points.abs().amax(1)
        cascade = torch.frexp(torch.maximum(norm, dt * resolution / 2))[1].clamp(0, cascades - 1).long()
        half_width = (1 << cascade).float().clamp(max=bound)[:, None]
        contracted, outer = (norm > 1) & contract, norm.clamp(min=1)[:, None]
        points = torch.where(contracted[:, None], points * ((2 - 1 / outer) / outer), points)
        cells = (_fma(points, 1 / half_width, 1) * resolution / 2).clamp(0, resolution - 1).floor()
        bit = cascade * resolution**3 + morton(cells)
        occupied = (density_bitfield[bit // 8] >> bit % 8 & 1).bool()

        probed = (t < fars) & (t >= resume) & (counts < (max_steps or 2**31 - 1))
        counts = counts + (probed & occupied)
        rounds.append((probed & occupied, points, torch.stack([t, dt], 1)))
        faces = (cells + ~rays_d.signbit()) * 2 / resolution - 1
        to_exit = (_fma(faces, half_width, -points) * rays_d.reciprocal()).amin(1).clamp(min=0)
        resume = torch.where(probed & ~occupied & ~contracted, t + to_exit, resume)
        t = t + dt
        if not (t < fars).any():
            break
    taken, positions, ts = (torch.stack(parts, 1) for parts in zip(*rounds))
    rays = torch.stack([counts.cumsum(0).int() - counts, counts], 1)
    return Samples(positions[taken], rays_d.repeat_interleave(counts.long(), 0), ts[taken], rays, counts.sum())


def _spread(rays: Tensor, samples: int) -> Tensor:
    """Return each ray's sample indices as [N, longest count + 1], padded with `samples`."""
    offsets, counts = rays.reshape(-1, 2).long().unbind(1)
    counts = counts * ((offsets >= 0) & (counts >= 0) & (offsets + counts <= samples))
    places = torch.arange(1 + (int(counts.max()) if len(counts) else 0), device=rays.device)
    return torch.where(places < counts[:, None], offsets[:, None] + places, samples)


def _gather(values: Tensor, index: Tensor) -> Tensor:
    """Return values[index], where the index one past the end gives zeros."""
    return torch.cat([values, values.new_zeros(1, *values.shape[1:])])[index]


def _blend(
    sigmas: Tensor, rgbs: Tensor, index: Tensor, t: Tensor, dt: Tensor, T_thresh: float, binarize: bool
) -> Rendering:
    """Composite the samples `index` [N, K], whose t and dt have that shape too."""
    dtype = torch.float64 if sigmas.dtype == torch.float64 else torch.float32
    sigmas, rgbs, t, dt = sigmas.reshape(-1).to(dtype), rgbs.to(dtype), t.to(dtype), dt.to(dtype)

    def light_at(index: Tensor) -> tuple[Tensor, Tensor]:
        """Return the light that reaches each sample, and the share of it that goes through."""
        thickness = _gather(sigmas, index) * dt
        through = torch.exp(-thickness)
        if binarize:  # The value is 0 or 1, and the derivative by the thickness is still minus the value.
            through = torch.where(through < 0.5, 0.0, torch.exp(thickness.detach() - thickness))
        return torch.cat([torch.ones_like(through[:, :1]), through[:, :-1]], 1).cumprod(1), through

    with torch.no_grad():
        light, through = light_at(index)
        dark = light * through < T_thresh
        index = index.masked_fill(dark.cumsum(1) > dark, len(sigmas))
    light, through = light_at(index)
    weights = light * (1 - through)
    packed = weights.new_zeros(len(sigmas) + 1).index_add(0, index.flatten(), weights.flatten())[:-1]
    return Rendering((weights[..., None] * _gather(rgbs, index)).sum(1), weights.sum(1), (weights * t).sum(1), packed)


def composite(
    sigmas: Tensor, rgbs: Tensor, ts: Tensor, rays: Tensor, T_thresh: float = 1e-4, binarize: bool = False
) -> Rendering:
    """As the package's `composite`, with stable-dreamfusion's `binarize`. It is differentiable to any order."""
    index = _spread(rays, sigmas.numel())
    t, dt = _gather(ts.reshape(-1, 2), index).unbind(2)
    return _blend(sigmas, rgbs, index, t, dt, T_thresh, binarize)


def composite_deltas(
    sigmas: Tensor, rgbs: Tensor, deltas: Tensor, rays: Tensor, T_thresh: float = 1e-4, binarize: bool = False
) -> Rendering:
    """As `composite`, for torch-ngp's rows of (dt, distance from the previous sample) and of (ray, offset, count)."""
    rays = rays.reshape(-1, 3)
    named = rays[(rays[:, 0] >= 0) & (rays[:, 0] < len(rays))]
    index = _spread(rays.new_zeros(len(rays), 2).index_copy(0, named[:, 0].long(), named[:, 1:]), sigmas.numel())
    dt, gaps = _gather(deltas.reshape(-1, 2), index).unbind(2)
    return _blend(sigmas, rgbs, index, gaps.cumsum(1), dt, T_thresh, binarize)
