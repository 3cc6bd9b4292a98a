"""A differentiable rasterizer of 3D Gaussians for PyTorch, on CUDA and the CPU.

The names here are the package's own interface. `compat` holds drop-ins for the diff_gaussian_rasterization packages,
and `reference` the same maths in plain torch.
"""

from ._camera import Camera
from ._rasterize import Rendering, rasterize

__all__ = ["Camera", "Rendering", "rasterize"]
