"""Gives the kernels' results gradients, of any order, without changing their values; or refuses to."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from . import _checks

_is_compiling: Callable[[], bool] = getattr(torch.compiler, "is_compiling", lambda: False)  # from torch 2.3


def as_rays(vectors: Tensor) -> Tensor:
    """Return origins or directions as the kernels read them: float32 [N, 3]."""
    return vectors.reshape(-1, 3).float()


def with_gradient_of(formula: Tensor, values: Tensor) -> Tensor:
    """Return `values` to the bit, with the derivatives of `formula`, which must be finite."""
    return values - (formula.detach() - formula)


def check_follows_rays(name: str, value: object, rays_o: Tensor, rays_d: Tensor) -> None:
    """Refuse an argument that places samples along the rays, if it depends on a leaf that they do not.

    Marching holds each sample's t fixed. Such a leaf would get no gradient at all.
    """
    if not (isinstance(value, Tensor) and value.requires_grad and torch.is_grad_enabled()):
        return
    if _is_compiling():  # There is no graph to look at yet.
        orphaned = not (rays_o.requires_grad or rays_d.requires_grad)
    else:
        leaves = _leaves(value)
        orphaned = bool(leaves) and not leaves <= _leaves(rays_o, rays_d)
    if orphaned:
        _checks.constant(name, value)


def mark_as_from_rays(*results: Tensor) -> None:
    """Let `check_follows_rays` pass results that were computed from rays alone, whichever rays it is given."""
    if not _is_compiling():
        for result in results:
            if result.grad_fn is not None:
                result.grad_fn.metadata[__name__] = True  # type: ignore[index, unused-ignore]


def _leaves(*tensors: Tensor) -> set[int]:
    """Return the ids of the leaves that a gradient of the tensors would reach, but for those behind a mark."""
    leaves = {id(tensor) for tensor in tensors if tensor.requires_grad and tensor.is_leaf}
    waiting: list[Any] = [tensor.grad_fn for tensor in tensors]
    seen = {None}
    while waiting:
        node = waiting.pop()
        if node in seen or __name__ in node.metadata:
            continue
        seen.add(node)
        waiting += [earlier for earlier, _ in node.next_functions]
        if hasattr(node, "variable"):
            leaves.add(id(node.variable))
    return leaves


class _Refusal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, zero: Tensor, message: str) -> Tensor:
        ctx.message = message
        return zero.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> None:
        raise NotImplementedError(ctx.message)


def refuse_backward(message: str, *results: Tensor) -> None:
    """Make a backward pass through any of the results fail. It keeps no input's graph alive."""
    zero = _Refusal.apply(results[0].new_zeros((), requires_grad=True), message)  # type: ignore[no-untyped-call]
    for result in results:
        result.add_(zero)
