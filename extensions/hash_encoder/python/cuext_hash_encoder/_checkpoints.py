"""Refuses a checkpoint whose table has another layout, which could load and then give nonsense."""

from __future__ import annotations

from typing import Any

from torch import Tensor, nn

from ._grid import LAYOUTS, GridSize, Layout

_MARK = "cuext_layout"  # in a state_dict's metadata, beside torch's "version", so that its keys stay the originals'


class Table(nn.Module):
    """A module with `embeddings` in one of the layouts."""

    def _layout(self) -> tuple[Layout, bool, GridSize]:
        """Return the layout, whether corners are aligned, and the size."""
        raise NotImplementedError

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        getattr(destination, "_metadata", {}).get(prefix[:-1], {})[_MARK] = self._layout()[0]

    def _load_from_state_dict(self, state: Any, prefix: str, metadata: Any, *rest: Any) -> None:
        layout, aligned, size = self._layout()
        others = _other_layouts(layout, aligned, size, state.get(prefix + "offsets"), state.get(prefix + "embeddings"))
        mark = metadata.get(_MARK)
        if prefix + "embeddings" in state and mark in LAYOUTS:
            if mark == layout:
                others = []  # Sizes that differ then have another cause, which torch reports.
            elif others or "stable_dreamfusion" in (mark, layout):  # The other two are the same where their sizes are.
                others = [mark]
        if not others:
            super()._load_from_state_dict(state, prefix, metadata, *rest)
            return
        modules = ", or with ".join(f"cuext_hash_encoder.compat.{other}" for other in others)
        errors: list[str] = rest[-1]
        errors.append(f"{prefix}embeddings does not have this encoder's table layout, {layout}; load it with {modules}")


def _other_layouts(layout: Layout, aligned: bool, size: GridSize, offsets: object, embeddings: object) -> list[str]:
    """Return the layouts that the saved tensors fit, if they don't fit this one."""
    own = size.offsets(layout, aligned)
    others = {
        "torch_ngp and align_corners=False" if aligned else "torch_ngp": size.offsets("torch_ngp", False),
        "stable_dreamfusion": size.offsets("stable_dreamfusion", False),
        "torch_ngp and align_corners=True": size.offsets("torch_ngp", True),
        "dreamfields": size.offsets("dreamfields", False),
    }
    if isinstance(offsets, Tensor) and offsets.dim() == 1 and not offsets.is_meta:
        saved = tuple(offsets.tolist())
        if saved == own:
            return []
        exact = [name for name, value in others.items() if value == saved]
        # The first level also tells the layout of a grid with other levels or another scale.
        return exact or [name for name, value in others.items() if value[:2] == saved[:2] != own[:2]]
    if isinstance(embeddings, Tensor) and embeddings.dim() == 2:
        return [name for name, value in others.items() if value[-1] == len(embeddings) != own[-1]]
    return []
