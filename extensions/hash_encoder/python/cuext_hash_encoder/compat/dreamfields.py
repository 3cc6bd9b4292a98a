"""Drop-ins for dreamfields' `hashencoder` and `gridencoder`, and for torch-ngp's from before 2022-06-06.

Under autocast the points are rounded to float16, as the originals round them, and the features are float16.
"""

from __future__ import annotations

from typing import Sequence

from torch import Tensor

from . import _base

__all__ = ["GridEncoder", "HashEncoder", "grid_encode", "hash_encode"]


def grid_encode(
    inputs: Tensor,
    embeddings: Tensor,
    offsets: Tensor,
    per_level_scale: float,
    base_resolution: int,
    calc_grad_inputs: bool | None = None,
    gridtype: int = 0,
    *,
    resolutions: Sequence[int] | None = None,
) -> Tensor:
    """Like `torch_ngp.grid_encode`, with fewer options."""
    spec = _base.grid_spec("dreamfields", offsets, per_level_scale, base_resolution, gridtype, resolutions=resolutions)
    return _base.encode("dreamfields", inputs, embeddings, spec, calc_grad_inputs)


def hash_encode(
    inputs: Tensor,
    embeddings: Tensor,
    offsets: Tensor,
    per_level_scale: float,
    base_resolution: int,
    calc_grad_inputs: bool | None = None,
    *,
    resolutions: Sequence[int] | None = None,
) -> Tensor:
    """`grid_encode` with a hashed grid."""
    return grid_encode(
        inputs, embeddings, offsets, per_level_scale, base_resolution, calc_grad_inputs, resolutions=resolutions
    )


class GridEncoder(_base.Encoder):
    """dreamfields' encoder since 2022-05-15."""

    _LAYOUT = "dreamfields"

    def __init__(
        self,
        input_dim: int = 3,
        num_levels: int = 16,
        level_dim: int = 2,
        per_level_scale: float = 2,
        base_resolution: int = 16,
        log2_hashmap_size: int = 19,
        desired_resolution: float | None = None,
        gridtype: str = "hash",
    ) -> None:
        sizes = per_level_scale, base_resolution, log2_hashmap_size, desired_resolution
        super().__init__(input_dim, num_levels, level_dim, *sizes, gridtype)

    def forward(self, inputs: Tensor, bound: float | Tensor = 1) -> Tensor:
        """Encode [..., input_dim] in [-bound, bound] as [..., output_dim]."""
        return self._encode(*self._prepare(inputs, bound))


class HashEncoder(_base.Encoder):
    """dreamfields' earlier encoder, which always hashes."""

    _LAYOUT = "dreamfields"

    def __init__(
        self,
        input_dim: int = 3,
        num_levels: int = 16,
        level_dim: int = 2,
        per_level_scale: float = 2,
        base_resolution: int = 16,
        log2_hashmap_size: int = 19,
        desired_resolution: float | None = None,
    ) -> None:
        sizes = per_level_scale, base_resolution, log2_hashmap_size, desired_resolution
        super().__init__(input_dim, num_levels, level_dim, *sizes)

    def forward(self, inputs: Tensor, size: float | Tensor = 1) -> Tensor:
        """Encode [..., input_dim] in [-size, size] as [..., output_dim]."""
        return self._encode(*self._prepare(inputs, size, "size"))
