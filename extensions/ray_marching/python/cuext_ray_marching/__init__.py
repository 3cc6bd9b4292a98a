"""Occupancy-grid ray marching and volume compositing for PyTorch, on CUDA and the CPU.

The names here are the package's own interface. `compat` holds drop-ins for other projects' marchers, and `reference`
the same maths in plain torch.
"""

from ._composite import composite
from ._intersect import intersect_box
from ._march import march
from ._occupancy import OccupancyGrid
from ._types import Rendering, Samples

__all__ = ["OccupancyGrid", "Rendering", "Samples", "composite", "intersect_box", "march"]
