"""ashawkey's fork of diff_gaussian_rasterization, which DreamGaussian uses."""

from ._base import GaussianRasterizationSettings, Rasterizer

__all__ = ["GaussianRasterizationSettings", "GaussianRasterizer"]


class GaussianRasterizer(Rasterizer):
    """Returns colour [3, H, W], radii [P], depth [1, H, W] and alpha [1, H, W]."""

    _DEPTH = True
