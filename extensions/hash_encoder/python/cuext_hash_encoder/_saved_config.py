"""The config as a checkpoint holds it: one JSON object, in up to three places of a state_dict.

The metadata is lost when the dict is rebuilt, as to rename its keys. An attribute of the table is lost when the tensor
is. An entry of its own survives both, and safetensors, but the originals would refuse its key.
"""

from __future__ import annotations

import json
import math
from typing import Any

import torch
from torch import Tensor

from ._description import Description
from ._grid import Pinned

NAME = "cuext_config"  # in each of the places
_SCHEMA = 1
_BLOCK = 64  # bytes; a tensor's length then does not change with each digit
_SCALE_TOLERANCE = 1e-7  # It is used in float32.


def _fields(grid: Description) -> dict[str, Any]:
    return {
        "schema": _SCHEMA,
        "layout": grid.layout,
        "dims": int(grid.size.dims),
        "levels": int(grid.size.levels),
        "channels": int(grid.channels),
        "base_resolution": float(grid.size.base_resolution),
        "per_level_scale": float(grid.size.per_level_scale) if grid.size.levels > 1 else 1.0,
        "indexing": grid.indexing,
        "interpolation": grid.interpolation,
        "align_corners": bool(grid.align_corners),
        "resolutions": list(grid.resolutions()),
    }


def as_text(grid: Description) -> str:
    """Return the JSON."""
    return json.dumps(_fields(grid), separators=(",", ":"))


def as_tensor(text: str, like: Tensor) -> Tensor:
    """Return the bits of `text` as 1 and -1, lowest first, with the dtype and device of `like`.

    Code that averages, scales or rounds every value of a state_dict can take them, and keeps their signs.
    """
    codes = torch.tensor(list(text.ljust(math.ceil(len(text) / _BLOCK) * _BLOCK).encode()), device="cpu")
    bits = codes[:, None] >> torch.arange(8, device="cpu") & 1
    return (2 * bits - 1).flatten().to(like.dtype).to(like.device, non_blocking=True)


def parse(saved: object) -> dict[str, Any]:
    """Return the fields in a result of `as_text` or `as_tensor`, or raise ValueError."""
    try:
        if isinstance(saved, Tensor):
            bits = (saved.detach().cpu().float() > 0).reshape(-1, 8).long()
            saved = bytes((bits << torch.arange(8, device="cpu")).sum(1).tolist()).decode()
        fields: dict[str, Any] = json.loads(str(saved))
        schema = fields["schema"]
    except (ValueError, RuntimeError, KeyError, TypeError):
        raise ValueError("is damaged, as by averaging checkpoints of different configs") from None
    if schema != _SCHEMA:
        raise ValueError(f"has the schema {schema}, which needs a later cuext-hash-encoder")
    return fields


def resolutions_to_pin(saved: dict[str, Any], grid: Description) -> Pinned:
    """Return what gives `grid` the saved resolutions, if they are a rounding of its own; else what it has pinned."""
    resolutions, levels = tuple(saved.get("resolutions", ())), grid.levels()
    if resolutions == grid.resolutions() or not levels.admits(resolutions):
        return grid.pinned_resolutions
    return None if resolutions == levels.on_host() else resolutions


def differences(saved: dict[str, Any], grid: Description) -> list[str]:
    """Return a phrase for each field that differs, apart from the layout."""

    def same(name: str, theirs: object, ours: Any) -> bool:
        if name == "per_level_scale" and isinstance(theirs, float):
            return math.isclose(theirs, ours, rel_tol=_SCALE_TOLERANCE)
        return name == "layout" or bool(theirs == ours)

    return [
        f"{name} is {saved.get(name)!r} in the checkpoint and {ours!r} here"
        for name, ours in _fields(grid).items()
        if not same(name, saved.get(name), ours)
    ]
