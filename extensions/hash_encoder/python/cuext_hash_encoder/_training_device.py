"""Which device trained a table that was saved without its resolutions."""

from __future__ import annotations

import contextlib
import logging
import os
from contextvars import ContextVar
from typing import Iterator

import torch
from torch import Tensor

from . import _checks, _ops
from ._description import Description
from ._grid import GridSpec, Pinned
from ._resolutions import Levels

_VARIABLE = "CUEXT_HASH_ENCODER_TRAINED_ON"
_STATED: ContextVar[str | None] = ContextVar("trained_on", default=None)
_DEVICES = ("cuda", "cpu")
_COMPARED: set[tuple[object, ...]] = set()


def _checked(name: str, device: object) -> str:
    return _DEVICES[_checks.choice(name, str(device).split(":")[0], _DEVICES)]


@contextlib.contextmanager
def trained_on(device: torch.device | str) -> Iterator[None]:
    """Say which device trained the checkpoints and pickles that are loaded inside the `with`: "cuda" or "cpu".

    Up to version 0.2.0, each device rounded a level's resolution in its own way, and checkpoints did not hold it. Such
    a checkpoint is refused if that matters for one of its levels, unless this or CUEXT_HASH_ENCODER_TRAINED_ON says
    whose rounding to use. "cuda" needs a GPU to ask. A checkpoint that holds its resolutions ignores both.
    """
    token = _STATED.set(_checked("device", device))
    try:
        yield
    finally:
        _STATED.reset(token)


def _stated_device() -> str | None:
    variable = os.environ.get(_VARIABLE)
    return _STATED.get() or (_checked(_VARIABLE, variable) if variable else None)


def trained_resolutions(name: str, grid: Description, by_an_original: bool = False) -> Pinned:
    """Return the resolutions to pin, so that the table `name` reads the rows that trained it; or raise ValueError."""
    levels = grid.levels()
    borderline = levels.borderline()
    if not borderline:
        return None
    device = _stated_device()
    if device == "cpu":
        return None
    host, gpu = levels.on_host(), levels.on_gpu()
    if gpu is not None and not levels.differing(gpu):
        return None
    on_a_gpu = device == "cuda" or by_an_original  # The originals run nowhere else.
    if gpu is not None and on_a_gpu:
        return gpu
    if gpu is None:
        facts = [f"level {level} has {host[level]} on a CPU, and may have another on a GPU" for level in borderline]
    else:
        facts = [
            f"level {level} has {host[level]} on a CPU, and {gpu[level]} on a GPU" for level in levels.differing(gpu)
        ]
    advice = (
        f"Load it inside `with cuext_hash_encoder.trained_on(DEVICE):`, or set {_VARIABLE}=DEVICE. DEVICE is 'cuda' if "
        "an original or version 0.2.0 trained it on a GPU, and otherwise 'cpu'"
    )
    if on_a_gpu:
        advice = (
            "A GPU trained it, and there is none here to ask. Load it once on a machine with one, and save it again"
        )
    raise ValueError(
        f"{name} was saved without its resolutions, which hang on the device that trained it: "
        f"{'; '.join(facts)}. {advice}"
    )


def compare_bare_table(inputs: Tensor, spec: GridSpec) -> None:
    """Say, once, if a table that comes without a checkpoint was read at other rows on this GPU up to version 0.2.0."""
    if not inputs.is_cuda or spec.resolutions or _ops.is_compiling():
        return
    count = len(spec.offsets) if spec.offset_tensor is None else len(spec.offset_tensor)
    fields = spec.per_level_scale, spec.base_resolution, inputs.shape[-1], spec.clamped, spec.tiled, spec.align_corners
    if (count, *fields) in _COMPARED or torch.cuda.is_current_stream_capturing():  # type: ignore[no-untyped-call, unused-ignore]
        return
    _COMPARED.add((count, *fields))
    levels = Levels(tuple(spec.offsets if spec.offset_tensor is None else spec.offset_tensor.tolist()), *fields)
    gpu = levels.on_gpu() if levels.borderline() else None
    if gpu is not None and levels.differing(gpu):
        logging.getLogger(__package__).warning(
            "cuext_hash_encoder: this grid has the resolutions %s. If an original or version 0.2.0 trained its table "
            "on a GPU, it had %s, and its features are now wrong. Pin the right ones with "
            "GridConfig(pinned_resolutions=...) or grid_encode(..., resolutions=...).",
            levels.on_host(),
            gpu,
        )
