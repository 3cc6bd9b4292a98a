"""What marching and compositing return, for N rays with M samples in all."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

from ._ops import ops


class Samples(NamedTuple):
    """Samples, packed ray after ray and from near to far. Any padding comes last, and is zero."""

    positions: Tensor  # [M, 3]
    directions: Tensor  # [M, 3], each its ray's
    ts: Tensor  # [M, 2]: the sample's t, and the length dt of its step
    rays: Tensor  # int32 [N, 2]: each ray's offset and count
    total: Tensor  # int64 []: how many were found. If it is above M, the last rays did not fit into the capacity.

    def ray_indices(self) -> Tensor:
        """Return each sample's ray as int32 [M]. Padding gets 0."""
        indices: Tensor = ops.label_samples.default(self.rays, self.ts.shape[0])
        return indices


class Rendering(NamedTuple):
    """Weighted sums along each ray. They are not divided by the opacity, and have no background."""

    color: Tensor  # [N, channels]
    opacity: Tensor  # [N]
    depth: Tensor  # [N]
    weights: Tensor  # [M]
