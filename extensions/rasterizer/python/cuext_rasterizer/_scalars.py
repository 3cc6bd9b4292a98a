"""Arguments that are single numbers, and may be tensors that require a gradient."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Callable, Union

import torch
from torch import Tensor

from . import _checks

Scalar = Union[float, Tensor]


def scalar(name: str, value: Any, check: Callable[[str, Any], float] = _checks.number) -> Scalar:
    """Return `value` as a float that passes `check`; if it needs a gradient, as a float64 tensor on the CPU."""
    if not _checks.needs_gradient(value):
        return check(name, value)
    result: Tensor = value.to("cpu", torch.float64)
    check(name, result.detach())
    return result.reshape(())


def stack(values: Iterable[Scalar]) -> Tensor:
    """Return the values as a float64 vector on the CPU. Unlike torch.tensor, it keeps their gradients."""
    return torch.stack([torch.as_tensor(each, dtype=torch.float64, device="cpu").reshape(()) for each in values])


def tan(angle: Scalar) -> Scalar:
    return angle.tan() if isinstance(angle, Tensor) else math.tan(angle)
