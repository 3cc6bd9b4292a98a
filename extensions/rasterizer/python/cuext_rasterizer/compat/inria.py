"""The main branch of Inria's diff_gaussian_rasterization."""

from ._base import GaussianRasterizationSettings, Rasterizer

__all__ = ["GaussianRasterizationSettings", "GaussianRasterizer"]


class GaussianRasterizer(Rasterizer):
    """Returns colour [3, H, W] and radii [P]."""
