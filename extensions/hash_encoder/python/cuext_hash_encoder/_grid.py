"""The sizes of a grid's levels, and the description of a grid that the kernels take."""

from __future__ import annotations

import math
from typing import NamedTuple

MAX_RESOLUTION = 2**31
MAX_LOG2_ROWS = 31
INITIAL_RANGE = 1e-4  # A new table is uniform between minus and plus this.


class GridSpec(NamedTuple):
    """What the kernels need beyond the tensors' shapes. binding.cpp unpacks it in this order and checks it."""

    offsets: tuple[int, ...]
    per_level_scale: float
    base_resolution: float
    tiled: bool
    align_corners: bool
    smoothstep: bool


def scale_between(first: float, last: float, levels: int) -> float:
    """Return the ratio of resolutions that leads from `first` to `last` over `levels` levels."""
    # Not the shorter (last / first) ** (1 / ...): it rounds differently, which can change a level's size.
    return math.pow(2.0, math.log2(last / first) / (levels - 1)) if levels > 1 else 1.0


def level_offsets(
    *, dims: int, levels: int, base_resolution: float, per_level_scale: float, max_rows: int, align_corners: bool
) -> tuple[int, ...]:
    """Return each level's first row, and then the table's length."""
    offsets = [0]
    for level in range(levels):
        side = math.ceil(base_resolution * per_level_scale**level) + (0 if align_corners else 1)
        rows = min(max_rows, side**dims)
        offsets.append(offsets[-1] + (rows + 7) // 8 * 8)
    return tuple(offsets)
