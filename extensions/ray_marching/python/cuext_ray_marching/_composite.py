"""Volume compositing, and its gradients."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _checks, reference
from ._ops import OWN, TORCH_NGP, ops
from ._types import Rendering


def _differentiable_gradients(ctx: Any, upstream: tuple[Tensor | None, ...]) -> list[Tensor | None]:
    """Return the gradients of sigmas and rgbs as results of plain torch, so that they have gradients of their own."""
    sigmas, rgbs, ts, rays = ctx.saved_tensors
    threshold, binarize, flavor = ctx.options
    # Views, or a gradient would also flow along any path by which one input was computed from the other.
    inputs = sigmas.view_as(sigmas), rgbs.view_as(rgbs)
    implementation = reference.composite_deltas if flavor == TORCH_NGP else reference.composite
    color, opacity, depth, weights = implementation(*inputs, ts, rays, threshold, binarize)
    outputs = (weights, opacity, depth, color)
    used = [
        (output, grad)
        for output, grad in zip(outputs, upstream)
        if grad is not None and grad.numel() > 0 and output.requires_grad
    ]
    gradients: list[Tensor | None] = [None, None]
    wanted = [index for index in range(2) if ctx.needs_input_grad[index]]
    found = torch.autograd.grad(
        [output for output, _ in used],
        [inputs[index] for index in wanted],
        [grad for _, grad in used],
        create_graph=True,
        allow_unused=True,
    )
    for index, gradient in zip(wanted, found):
        gradients[index] = torch.zeros_like(inputs[index]) if gradient is None else gradient
    return gradients


def _save(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
    sigmas, rgbs, ts, *ctx.options, rays = inputs
    ctx.save_for_backward(sigmas, rgbs, ts, rays)
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        return *_differentiable_gradients(ctx, upstream), None, None, None, None, None
    sigmas, rgbs, ts, rays = ctx.saved_tensors
    needs_rgbs = ctx.needs_input_grad[1]
    # Autograd converts them to the inputs' dtypes.
    grad_sigmas, grad_rgbs = ops.composite_backward.default(sigmas, rgbs, ts, *ctx.options, rays, *upstream, needs_rgbs)
    return grad_sigmas, grad_rgbs if needs_rgbs else None, None, None, None, None, None


class _Composite(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        outputs = ops.composite.default(*inputs)
        _save(ctx, inputs, outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> Any:
        return _backward(ctx, *upstream)


# A Function is the quicker in eager mode. Dynamo would trace its backward with gradients off, and so lose second
# derivatives without an error; compiled code therefore calls an operator that carries the same formula.
_COMPILES = hasattr(torch.library, "register_autograd")
if _COMPILES:
    torch.library.register_autograd("cuext_ray_marching::composite_with_autograd", _backward, setup_context=_save)


def composite_as(
    flavor: int, sigmas: Tensor, rgbs: Tensor, ts: Tensor, rays: Tensor, threshold: float, binarize: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return weights, opacity, depth and colour. For torch-ngp, the weights are empty."""
    run = ops.composite_with_autograd.default if _COMPILES and torch.compiler.is_compiling() else _Composite.apply
    weights, opacity, depth, color = run(sigmas, rgbs, ts, threshold, binarize, flavor, rays)
    return weights, opacity, depth, color


def composite(sigmas: Tensor, rgbs: Tensor, ts: Tensor, rays: Tensor, T_thresh: float = 1e-4) -> Rendering:
    """Blend each ray's samples from front to back. Every result is differentiable by `sigmas` and `rgbs`.

    Args:
        sigmas: M densities. The results are float64 if these are, and otherwise float32.
        rgbs: [M, channels], for any number of channels.
        ts: [M, 2], each sample's t and dt.
        rays: int32 [N, 2], each ray's offset and count. Ranges may come in any order and leave gaps, but must not
            overlap. One that reaches outside the samples counts as empty.
        T_thresh: A ray ends with the first sample that leaves less of its light than this.
    """
    if _checks.tensor("ts", ts).requires_grad and torch.is_grad_enabled():
        raise ValueError("ts requires a gradient, but only sigmas and rgbs get one: pass ts.detach()")
    weights, opacity, depth, color = composite_as(OWN, sigmas, rgbs, ts, rays, T_thresh, False)
    return Rendering(color, opacity, depth, weights)
