"""What the diff_gaussian_rasterization packages have in common."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .. import _checks
from .._camera import NEAR, SLOPE_MARGIN, Camera
from .._engine import Inputs, Options, render
from .._scalars import scalar


class GaussianRasterizationSettings(NamedTuple):
    """The camera and options. Matrices act on row vectors, and `projmatrix` goes all the way from the world.

    `prefiltered` and `debug` have no effect. Every tensor gets a gradient if it requires one; the tangents and
    `scale_modifier` may be tensors too. The two matrices and `campos` count as independent, so compute all three
    from a pose that is learned.
    """

    image_height: int
    image_width: int
    tanfovx: float
    tanfovy: float
    bg: Tensor
    scale_modifier: float
    viewmatrix: Tensor
    projmatrix: Tensor
    sh_degree: int
    campos: Tensor
    prefiltered: bool
    debug: bool


# The engine's errors begin with the name of an argument, which callers here know by another.
_NAMES = {
    "means": "means3D",
    "means2d": "means2D",
    "features": "colors_precomp",
    "covariances": "cov3D_precomp",
    "background": "bg",
    "view": "viewmatrix",
    "projection": "projmatrix",
    "position": "campos",
    "width": "image_width",
    "height": "image_height",
}


def _camera(settings: Any) -> Camera:
    width = _checks.integer("image_width", settings.image_width, 1)
    height = _checks.integer("image_height", settings.image_height, 1)
    tan_x = scalar("tanfovx", settings.tanfovx, _checks.positive)
    tan_y = scalar("tanfovy", settings.tanfovy, _checks.positive)
    return Camera(
        _checks.tensor("viewmatrix", settings.viewmatrix),
        _checks.tensor("projmatrix", settings.projmatrix),
        _checks.tensor("campos", settings.campos),
        width,
        height,
        width / (2 * tan_x),
        height / (2 * tan_y),
        SLOPE_MARGIN * tan_x,
        SLOPE_MARGIN * tan_y,
    )


class Rasterizer(nn.Module):
    """Renders with one camera. A flavor says what it returns."""

    _DEPTH = False
    _INVERSE_DEPTH = False

    def __init__(self, raster_settings: Any) -> None:
        super().__init__()
        self.raster_settings = raster_settings

    def markVisible(self, positions: Tensor) -> Tensor:
        """Return whether each of the points [P, 3] is beyond the near plane."""
        if _checks.tensor("positions", positions).dim() != 2 or positions.shape[1] != 3:
            raise ValueError(f"positions must have shape [P, 3], not {list(positions.shape)}")
        with torch.no_grad():
            view = _checks.tensor("viewmatrix", self.raster_settings.viewmatrix).reshape(4, 4)
            return (positions * view[:3, 2]).sum(1) + view[3, 2] > NEAR

    def forward(
        self,
        means3D: Tensor,
        means2D: Tensor | None,
        opacities: Tensor,
        shs: Tensor | None = None,
        colors_precomp: Tensor | None = None,
        scales: Tensor | None = None,
        rotations: Tensor | None = None,
        cov3D_precomp: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """Render the Gaussians. `means2D` is never read; it gets the gradient on the screen, in NDC units."""
        if (shs is None) == (colors_precomp is None):
            raise ValueError("give exactly one of shs and colors_precomp")
        if (scales is None) != (rotations is None) or (scales is None) == (cov3D_precomp is None):
            raise ValueError("give either scales and rotations, or cov3D_precomp")
        settings = self.raster_settings
        camera = _camera(settings)
        inputs = Inputs(means3D, opacities, scales, rotations, cov3D_precomp, colors_precomp, shs, settings.bg, means2D)
        options = Options(
            sh_degree=0 if shs is None else _checks.integer("sh_degree", settings.sh_degree, 0, 3),
            scale_modifier=scalar("scale_modifier", settings.scale_modifier),
            normalize=False,
            antialiasing=bool(getattr(settings, "antialiasing", False)),
            depth=self._DEPTH,
            inverse_depth=self._INVERSE_DEPTH,
            screen_unit=(camera.width / 2, camera.height / 2),
        )
        try:
            color, depth, inverse_depth, alpha, radii, _, _ = render(inputs, camera, options)
        except (TypeError, ValueError) as error:
            name, space, problem = str(error).partition(" ")
            error.args = (_NAMES.get(name, name) + space + problem,)
            raise
        if self._DEPTH:
            return color, radii, depth, alpha
        return (color, radii, inverse_depth) if self._INVERSE_DEPTH else (color, radii)
