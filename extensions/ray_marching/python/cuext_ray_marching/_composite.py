"""Volume compositing, and its gradients."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _checks, reference
from ._gradients import refuse_backward
from ._ops import OWN, TORCH_NGP, ops
from ._types import Rendering


def _backward_in_torch(sigmas: Tensor, rgbs: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """Return the gradients of sigmas and rgbs as results of plain torch, so that they have gradients of their own."""
    ts, threshold, binarize, flavor, rays, *upstream, _needs_rgbs = arguments
    # Views, or a gradient would also flow along any path by which one input was computed from the other.
    inputs = [each.view_as(each) if each.requires_grad else each.detach().requires_grad_() for each in (sigmas, rgbs)]
    implementation = reference.composite_deltas if flavor == TORCH_NGP else reference.composite
    color, opacity, depth, weights = implementation(inputs[0], inputs[1], ts, rays, threshold, binarize)
    used = [
        (output, grad)
        for output, grad in zip((weights, opacity, depth, color), upstream)
        if grad is not None and grad.numel() > 0 and output.requires_grad
    ]
    outputs, grads = [output for output, _ in used], [grad for _, grad in used]
    found = torch.autograd.grad(outputs, inputs, grads, create_graph=True, allow_unused=True)
    return tuple(torch.zeros_like(each) if gradient is None else gradient for each, gradient in zip(inputs, found))


# The node in composite_autograd.h calls it under create_graph. The registration lasts as long as this object.
_LIBRARY: Any = torch.library.Library("cuext_ray_marching", "IMPL")  # type: ignore[no-untyped-call, unused-ignore]
_LIBRARY.impl("composite_backward_in_torch", _backward_in_torch, "CompositeImplicitAutograd")


def composite_as(
    flavor: int, sigmas: Tensor, rgbs: Tensor, ts: Tensor, rays: Tensor, threshold: float, binarize: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return weights, opacity, depth and colour. For torch-ngp, the weights are empty."""
    _checks.constant("deltas" if flavor == TORCH_NGP else "ts", ts)
    weights, opacity, depth, color = ops.composite.default(sigmas, rgbs, ts, threshold, binarize, flavor, rays)
    return weights, opacity, depth, color


def composite_alive(
    medium: tuple[Tensor, Tensor, Tensor, float, bool, int],
    state: tuple[int, int, Tensor, Tensor],
    sums: tuple[Tensor, Tensor, Tensor],
) -> None:
    """Add an inference step's samples to the opacity, depth and colour in `sums`. The tuples are as in the schema."""
    ops.composite_alive.default(*medium, *state, *sums)
    if _checks.needs_gradient(*medium[:3], *sums):
        message = "composite_rays is for inference and has no gradients: use composite_rays_train"
        if _checks.in_forward_mode():
            raise NotImplementedError(message)
        # Not now, as rendering outside torch.no_grad is harmless.
        refuse_backward(message, *sums)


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
    _checks.tensor("ts", ts)
    weights, opacity, depth, color = composite_as(OWN, sigmas, rgbs, ts, rays, T_thresh, False)
    return Rendering(color, opacity, depth, weights)
