"""Pinhole cameras."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import _checks
from ._scalars import Scalar, scalar, stack, tan

NEAR = 0.2
SLOPE_MARGIN = 1.3


class Camera(NamedTuple):
    """A camera that looks along +z, with x to the right and y down. Make one with `from_intrinsics` or `look_at`.

    Every field but the size and `near` can get a gradient, and those two functions pass it on to their arguments.
    """

    view: Tensor  # [4, 4]: [x, y, z, 1] @ view is the point in the camera's frame
    projection: Tensor  # [4, 4]: the same for clip space
    position: Tensor  # [3]
    width: int
    height: int
    fx: Scalar
    fy: Scalar
    max_slope_x: Scalar  # A Gaussian further off the axis than this x / z is shaped as if it were there.
    max_slope_y: Scalar
    near: float = NEAR  # Gaussians whose centres are no deeper are left out.

    @staticmethod
    def from_intrinsics(
        world_to_camera: Tensor,
        width: int,
        height: int,
        fx: Scalar,
        fy: Scalar | None = None,
        cx: Scalar | None = None,
        cy: Scalar | None = None,
        near: float = NEAR,
    ) -> Camera:
        """Make a camera as COLMAP describes it.

        Args:
            world_to_camera: [4, 4], for column vectors, on the device of the Gaussians.
            width, height: The image's size.
            fx, fy: Focal lengths in pixels; `fy` defaults to `fx`.
            cx, cy: The principal point, where the first pixel's centre is (0.5, 0.5). The default is the middle.
            near: The least depth that is drawn.
        """
        if _checks.tensor("world_to_camera", world_to_camera).shape != (4, 4):
            raise ValueError(f"world_to_camera must have shape [4, 4], not {list(world_to_camera.shape)}")
        width, height = _checks.integer("width", width, 1), _checks.integer("height", height, 1)
        fx = scalar("fx", fx, _checks.positive)
        fy = fx if fy is None else scalar("fy", fy, _checks.positive)
        cx = width / 2 if cx is None else scalar("cx", cx)
        cy = height / 2 if cy is None else scalar("cy", cy)
        _checks.constant("near", near)
        near = _checks.positive("near", near)
        view = world_to_camera.to("cpu", torch.float64).T
        inverse, singular = torch.linalg.inv_ex(view)
        if singular or not inverse.isfinite().all():
            raise ValueError("world_to_camera must be finite and invertible")
        lens = view.new_zeros(4, 4)
        lens[0, 0], lens[2, 0] = 2 * fx / width, 2 * cx / width - 1
        lens[1, 1], lens[2, 1] = 2 * fy / height, 2 * cy / height - 1
        lens[2, 3] = 1
        dtype = torch.promote_types(world_to_camera.dtype, torch.float32)
        view, projection, position = (
            each.to(world_to_camera.device, dtype).contiguous() for each in (view, view @ lens, inverse[3, :3])
        )
        slopes = _max_slope(width, cx, fx), _max_slope(height, cy, fy)
        return Camera(view, projection, position, width, height, fx, fy, *slopes, near)

    @staticmethod
    def look_at(
        eye: Sequence[Scalar] | Tensor,
        target: Sequence[Scalar] | Tensor,
        up: Sequence[Scalar] | Tensor,
        width: int,
        height: int,
        fov_degrees: Scalar = 60.0,
        near: float = NEAR,
    ) -> Camera:
        """Make a camera on the CPU, with square pixels. The field of view is from top to bottom."""
        origin, aim, top = _point("eye", eye), _point("target", target), _point("up", up)
        fov_degrees = scalar("fov_degrees", fov_degrees)
        if not 0 < fov_degrees < 180:
            raise ValueError(f"fov_degrees must be between 0 and 180, not {fov_degrees}")
        forward = aim - origin
        right = torch.linalg.cross(forward, top)
        if not right.norm() > 1e-9 * forward.norm() * top.norm():
            raise ValueError("target must differ from eye, and up must not lie along the line between them")
        matrix = torch.eye(4, dtype=torch.float64)
        axes = torch.stack([right, torch.linalg.cross(forward, right), forward])
        matrix[:3, :3] = axes / axes.norm(dim=1, keepdim=True)
        matrix[:3, 3] = -matrix[:3, :3] @ origin
        focal = _checks.integer("height", height, 1) / (2 * tan(fov_degrees * (math.pi / 180) / 2))
        return Camera.from_intrinsics(matrix.float(), width, height, focal, near=near)

    def to(self, device: torch.device | str) -> Camera:
        """Return the camera with its tensors on `device`."""
        view, projection, position = (each.to(device) for each in (self.view, self.projection, self.position))
        return self._replace(view=view, projection=projection, position=position)


def _max_slope(size: int, principal: Scalar, focal: Scalar) -> Scalar:
    """Return that of the image's further edge, with a margin."""
    offset = principal - size / 2
    distance = offset.abs() if isinstance(offset, Tensor) else abs(offset)
    return SLOPE_MARGIN * (size / 2 + distance) / focal


def _point(name: str, value: Sequence[Scalar] | Tensor) -> Tensor:
    if isinstance(value, Sequence) and _checks.needs_gradient(*value):
        value = stack(value)
    point = torch.as_tensor(value, dtype=torch.float64, device="cpu")
    if point.shape != (3,) or not point.isfinite().all():
        raise ValueError(f"{name} must be three finite numbers, not {value}")
    return point
