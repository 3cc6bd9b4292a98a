"""Brings an `offsets` tensor to the host, where the binary checks it, without waiting for the GPU on every call."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .. import _checks

# tensor -> ((address, version), values). An in-place change, such as load_state_dict's, raises the version.
_known = WeakIdKeyDictionary()


def read_offsets(offsets: Tensor) -> tuple[int, ...]:
    """Return the values of an integer tensor [L + 1], which may be on any device."""
    if _checks.tensor("offsets", offsets).dtype not in (torch.int32, torch.int64):
        raise TypeError(f"offsets must be int32 or int64, not {offsets.dtype}")
    if offsets.dim() != 1:
        raise ValueError(f"offsets must have shape [levels + 1], not {list(offsets.shape)}")
    if offsets.is_meta:
        raise ValueError("offsets is on the meta device, so it has no values")
    if not offsets.is_cuda or offsets.is_inference():  # An inference tensor keeps no version.
        return tuple(offsets.tolist())
    state = (offsets.data_ptr(), offsets._version)
    entry: tuple[tuple[int, int], tuple[int, ...]] | None = _known.get(offsets)  # type: ignore[no-untyped-call]
    if entry is None or entry[0] != state:
        entry = _known[offsets] = (state, tuple(offsets.tolist()))
    return entry[1]
