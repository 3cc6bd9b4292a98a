"""The binary's operators as one differentiable function. binding.cpp has their schemas."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor

from ._camera import Camera

importlib.import_module("._C", __package__)
_RASTERIZE = torch.ops.cuext_rasterizer.rasterize.default
_BLEND_BACKWARD = torch.ops.cuext_rasterizer.blend_backward.default
_PROJECT_BACKWARD = torch.ops.cuext_rasterizer.project_backward.default
_LIGHT = -2  # among the results of `rasterize`


class Inputs(NamedTuple):
    """Everything that gets a gradient."""

    means: Tensor
    opacities: Tensor
    scales: Tensor | None
    rotations: Tensor | None
    covariances: Tensor | None
    features: Tensor | None
    shs: Tensor | None
    background: Tensor | None
    screen: Tensor | None  # [P, 2 or 3], never read


class Options(NamedTuple):
    sh_degree: int
    scale_modifier: float
    normalize: bool
    antialiasing: bool
    depth: bool
    inverse_depth: bool
    contributors: int = 0
    screen_unit: tuple[float, float] = (1.0, 1.0)  # pixels in a unit of `screen`


def render(inputs: Inputs, camera: Camera, options: Options) -> tuple[Tensor, ...]:
    """Return colour, depth, inverse depth, alpha, radii, and the contributors' ids and weights.

    An image that was not asked for has no planes.
    """
    for name, value in zip(inputs._fields, inputs):
        if not isinstance(value, Tensor) and (value is not None or name in ("means", "opacities")):
            raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    screen, count = inputs.screen, inputs.means.shape[:1]
    if screen is not None and (screen.shape not in ((*count, 2), (*count, 3)) or screen.device != inputs.means.device):
        raise ValueError(
            f"means2d must have 2 or 3 columns, and the rows and device of the means: it is {screen.shape}"
        )
    outputs: tuple[Tensor, ...] = _render(*inputs, camera, options)
    return outputs


def _uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make torch.compile end its graph at `function`: the size of the bins depends on the data.

    torch.compiler.disable imports the compiler, which takes seconds, so it is called only once something else has.
    """
    disabled: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal disabled
        if disabled is None and "torch._dynamo" in sys.modules:
            disabled = torch.compiler.disable(function)  # type: ignore[no-untyped-call, unused-ignore]
        return (function if disabled is None else disabled)(*arguments)

    return call


class _Render(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        *tensors, screen, camera, options = arguments
        ctx.numbers = (*camera[3:], *options[:6])
        results = _RASTERIZE(*tensors, *camera[:3], *ctx.numbers, options.contributors)
        ctx.save_for_backward(*tensors, *camera[:3], *results[7:])
        ctx.screen_unit, ctx.screen_columns = options.screen_unit, 3 if screen is None else screen.shape[1]
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*results[4:7])
        return results[:7]

    @staticmethod
    @_uncompiled
    def backward(ctx: Any, *upstream: Tensor | None) -> Any:
        saved, needed = ctx.saved_tensors, ctx.needs_input_grad
        sums = _BLEND_BACKWARD(*saved[:11], *ctx.numbers, *saved[11:], *upstream[:4])
        background = None
        if needed[7] and upstream[0] is not None:
            background = (upstream[0] * saved[_LIGHT]).sum((1, 2)).view(saved[7].shape)

        # The gradients are the peak of memory, so the splats and bins go first, unless the graph is retained.
        saved = saved[:11]
        if hasattr(ctx, "maybe_clear_saved_tensors"):  # torch does not document it
            ctx.maybe_clear_saved_tensors()
        wanted = sum(1 << bit for bit, need in enumerate(needed) if need)
        *gradients, screen = _PROJECT_BACKWARD(*saved, *ctx.numbers, sums, wanted, *ctx.screen_unit)
        if screen is not None and ctx.screen_columns == 2:
            screen = screen[:, :2]
        gradients += [background, screen]
        if torch.is_grad_enabled():
            sources = [each for each in (*saved[:8], *upstream[:4]) if each is not None and each.requires_grad]
            gradients = [None if each is None else _refuse_second_order(each, *sources) for each in gradients]
        return *gradients, None, None


class _FirstOrder(torch.autograd.Function):
    """Ties a gradient to what it depends on, so that differentiating it is an error and not silently zero."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *sources: Tensor) -> Tensor:
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Any:
        raise NotImplementedError("the rasterizer has no second-order gradients; cuext_rasterizer.reference has")


_render = _uncompiled(_Render.apply)
_refuse_second_order: Any = _FirstOrder.apply
