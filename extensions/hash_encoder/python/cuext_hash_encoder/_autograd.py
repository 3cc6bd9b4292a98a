"""Connects the kernels to autograd."""

from __future__ import annotations

from typing import Any, NoReturn

import torch
from torch import Tensor

from . import _C
from ._grid import GridSpec


def flatten_points(inputs: Tensor) -> Tensor:
    """Return [..., D] as [N, D]. The count is spelled out because -1 is ambiguous for an empty tensor."""
    return inputs.reshape(inputs.shape[:-1].numel(), inputs.shape[-1])


def encode(inputs: Tensor, embeddings: Tensor, spec: GridSpec, dtype: torch.dtype) -> Tensor:
    """Encode float32 [..., D] as [..., L * C] of `dtype`, reading the table rounded to `dtype`."""
    outputs: Tensor = _Encode.apply(flatten_points(inputs), embeddings, spec, dtype)  # type: ignore[no-untyped-call]
    return outputs.view(*inputs.shape[:-1], outputs.shape[-1])


class _Encode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, embeddings: Tensor, spec: GridSpec, dtype: torch.dtype) -> Tensor:
        ctx.save_for_backward(inputs, embeddings)
        ctx.spec = spec
        # Cast in here, out of autograd's sight, so that a float32 table's gradient never passes through float16.
        return _C.encode(inputs, embeddings.to(dtype), spec)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:
        grad_inputs, grad_embeddings = _Gradients.apply(  # type: ignore[no-untyped-call]
            *ctx.saved_tensors, ctx.spec, grad_outputs, *ctx.needs_input_grad[:2]
        )
        return grad_inputs, grad_embeddings, None, None


class _Gradients(torch.autograd.Function):
    """The backward pass as a node of its own, so that any attempt to differentiate it raises.

    torch's once_differentiable is not enough: it drops the term silently when grad_outputs is a constant.
    """

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        embeddings: Tensor,
        spec: GridSpec,
        grad_outputs: Tensor,
        for_inputs: bool,
        for_embeddings: bool,
    ) -> tuple[Tensor | None, Tensor | None]:
        grad_inputs = grad_embeddings = None
        grad_outputs = grad_outputs.contiguous()
        if for_inputs:
            grad_inputs = _C.grad_inputs(inputs, embeddings.to(grad_outputs.dtype), spec, grad_outputs)
        if for_embeddings:
            grad_embeddings = _C.grad_embeddings(inputs, embeddings, spec, grad_outputs).to(embeddings.dtype)
        return grad_inputs, grad_embeddings

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> NoReturn:
        raise NotImplementedError(
            "the hash encoder's kernels have no second-order gradients; "
            "use finite differences, or the slower cuext_hash_encoder.reference.hash_encode"
        )
