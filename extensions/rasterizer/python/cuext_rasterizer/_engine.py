"""The binary's operators as one differentiable function. binding.cpp has their schemas."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor

from . import _checks
from ._camera import Camera
from ._scalars import Scalar, stack

importlib.import_module("._C", __package__)
_RASTERIZE = torch.ops.cuext_rasterizer.rasterize.default
_BLEND_BACKWARD = torch.ops.cuext_rasterizer.blend_backward.default
_PROJECT_BACKWARD = torch.ops.cuext_rasterizer.project_backward.default
_CAMERA_BACKWARD = torch.ops.cuext_rasterizer.camera_backward.default
_IDS, _LIGHT = -3, -2  # among the results of `rasterize`
_CAMERA_TERMS = (16, 16, 3, 4)  # of the view, the projection, the position and the intrinsics


class Inputs(NamedTuple):
    """The tensors that get a gradient, apart from the camera's."""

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
    scale_modifier: Scalar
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
    if isinstance(options.scale_modifier, Tensor):
        if inputs.scales is not None:
            wide = torch.promote_types(inputs.scales.dtype, torch.float32)
            inputs = inputs._replace(scales=inputs.scales.to(wide) * options.scale_modifier)
        options = options._replace(scale_modifier=1.0)
    matrices = map(_checks.tensor, Camera._fields, camera[:3])
    lens, intrinsics = camera[5:9], None
    if any(isinstance(each, Tensor) for each in lens):
        intrinsics = stack(lens)
        lens = tuple(intrinsics.tolist())
    _checks.constant("near", camera.near)
    numbers = (camera.width, camera.height, *lens, camera.near, *options[:6])
    outputs: tuple[Tensor, ...] = _render(*inputs, *matrices, intrinsics, numbers, options)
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
        *tensors, screen, view, projection, position, intrinsics, ctx.numbers, options = arguments
        results = _RASTERIZE(*tensors, view, projection, position, *ctx.numbers, options.contributors)
        if results[_IDS].numel() == 0:
            _refuse_camera_unless_finite(view, projection)
        ctx.save_for_backward(*tensors, view, projection, position, intrinsics, *results[7:])
        ctx.screen_unit, ctx.screen_columns = options.screen_unit, 3 if screen is None else screen.shape[1]
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*results[4:7])
        return results[:7]

    @staticmethod
    @_uncompiled
    def backward(ctx: Any, *upstream: Tensor | None) -> Any:
        saved, needed = ctx.saved_tensors, ctx.needs_input_grad
        sums = _BLEND_BACKWARD(*saved[:11], *ctx.numbers, *saved[12:], *upstream[:4])
        background = None
        if needed[7] and upstream[0] is not None:
            background = (upstream[0] * saved[_LIGHT]).sum((1, 2)).view(saved[7].shape)

        # The gradients are the peak of memory, so the splats and bins go first, unless the graph is retained.
        saved = saved[:12]
        if hasattr(ctx, "maybe_clear_saved_tensors"):  # torch does not document it
            ctx.maybe_clear_saved_tensors()
        wanted = sum(1 << bit for bit, need in enumerate(needed[:9]) if need)
        gradients, screen = [None] * 7, None
        if wanted:
            *gradients, screen = _PROJECT_BACKWARD(*saved[:11], *ctx.numbers, sums, wanted, *ctx.screen_unit)
        if screen is not None and ctx.screen_columns == 2:
            screen = screen[:, :2]
        results = [*gradients, background, screen, *_camera_gradients(saved, ctx.numbers, sums, needed[9:13])]
        if torch.is_grad_enabled():
            sources = [each for each in (*saved, *upstream[:4]) if each is not None and each.requires_grad]
            results = [None if each is None else _refuse_second_order(each, *sources) for each in results]
        return *results, None, None


def _refuse_camera_unless_finite(view: Tensor, projection: Tensor) -> None:
    """Such a camera sees nothing. The check waits for the GPU, so it is made only when nothing was drawn."""
    for name, matrix, used in (("view", view, [0, 1, 2]), ("projection", projection, [0, 1, 3])):
        if not matrix.reshape(4, 4)[:, used].isfinite().all():
            raise ValueError(f"{name} must be finite, but has a NaN or an infinity")


def _camera_gradients(
    saved: tuple[Tensor, ...], numbers: tuple[Any, ...], sums: Tensor, needed: tuple[bool, ...]
) -> list[Tensor | None]:
    """Return those of the view, the projection, the position and the intrinsics, where they are needed."""
    if not any(needed):
        return [None] * len(needed)
    terms = _CAMERA_BACKWARD(*saved[:11], *numbers, sums).sum(0).split(_CAMERA_TERMS)
    return [term.view(like.shape).to(like) if need else None for term, like, need in zip(terms, saved[8:], needed)]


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
