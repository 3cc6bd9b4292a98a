"""Loads the operators, and tells torch.compile the shapes of their results. binding.cpp has the schemas."""

from __future__ import annotations

import importlib
from typing import Any, Callable, TypeVar

import torch
from torch import Tensor

importlib.import_module("._C", __package__)
ops: Any = torch.ops.cuext_ray_marching

# How steps and the ray table are laid out: the values of Flavor in layout.h.
OWN, STABLE_DREAMFUSION, TORCH_NGP = range(3)

MAX_INT = 2**31 - 1

_Result = TypeVar("_Result")


def _fake(kernel: Callable[..., _Result]) -> Callable[..., _Result]:
    """Register `kernel` for the operator of its name, from torch 2.4 on."""
    if hasattr(torch.library, "register_fake"):
        torch.library.register_fake(f"cuext_ray_marching::{kernel.__name__.lstrip('_')}", kernel)
    return kernel


def _floats(like: Tensor, *shape: Any) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def _ints(like: Tensor, *shape: Any) -> Tensor:
    return like.new_empty(shape, dtype=torch.int32)


def _sums(sigmas: Tensor, *shape: Any) -> Tensor:
    return sigmas.new_empty(shape, dtype=torch.float64 if sigmas.dtype == torch.float64 else torch.float32)


def _samples(like: Tensor, size: Any) -> tuple[Tensor, ...]:
    return _floats(like, size, 3), _floats(like, size, 3), _floats(like, size, 2)


def _columns(flavor: int) -> int:
    return 3 if flavor == TORCH_NGP else 2


@_fake
def _intersect_box(rays_o: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return _floats(rays_o, rays_o.numel() // 3), _floats(rays_o, rays_o.numel() // 3)


@_fake
def _intersect_sphere(rays_o: Tensor, *_: Any) -> Tensor:
    return _floats(rays_o, rays_o.numel() // 3, 2)


@_fake
def _encode_morton(coords: Tensor) -> Tensor:
    return _ints(coords, coords.numel() // 3)


@_fake
def _decode_morton(indices: Tensor) -> Tensor:
    return _ints(indices, indices.numel(), 3)


@_fake
def _pack_bits(*_: Any) -> None:
    """Return nothing, as it works in place."""


@_fake
def _march(rays_o: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    flavor, _align, _max_steps, _mean_count, capacity = arguments[-5:]
    size = torch.library.get_ctx().new_dynamic_size() if capacity is None else capacity
    table = _ints(rays_o, rays_o.numel() // 3, _columns(flavor))
    return (*_samples(rays_o, size), table, rays_o.new_empty(3, dtype=torch.int64))


@_fake
def _march_alive(rays_o: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    align, n_alive, n_step, _rays_alive = arguments[-4:]
    return _samples(rays_o, (n_alive * n_step // align + 1) * align if align > 0 else n_alive * n_step)


@_fake
def _composite(sigmas: Tensor, rgbs: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    flavor, table = arguments[-2:]
    rays = table.numel() // _columns(flavor)
    weights = _sums(sigmas, 0 if flavor == TORCH_NGP else rgbs.shape[0])
    return weights, _sums(sigmas, rays), _sums(sigmas, rays), _sums(sigmas, rays, rgbs.shape[1])


@_fake
def _composite_backward(sigmas: Tensor, rgbs: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    needs_rgbs = arguments[-1]
    return _sums(sigmas, *sigmas.shape), _sums(sigmas, rgbs.shape[0] if needs_rgbs else 0, rgbs.shape[1])


@_fake
def _composite_alive(*_: Any) -> None:
    """Return nothing, as it works in place."""


@_fake
def _label_samples(rays: Tensor, size: Any) -> Tensor:
    return _ints(rays, size)
