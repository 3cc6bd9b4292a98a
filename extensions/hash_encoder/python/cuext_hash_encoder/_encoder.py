"""The package's own interface, as a function and as a module."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from . import _autograd, _checks
from ._config import GridConfig, grid_spec
from ._grid import INITIAL_RANGE


def _check_config(config: object) -> None:
    if not isinstance(config, GridConfig):
        raise TypeError(f"config must be a GridConfig, not {type(config).__name__}")


def hash_encode(inputs: Tensor, embeddings: Tensor, config: GridConfig) -> Tensor:
    """Interpolate each level's features at the given points. Differentiable once, in both tensors.

    Args:
        inputs: [..., dims], in the unit cube, read as float32. A point outside it, or with a NaN, has zero features
            and zero gradients.
        embeddings: The table, of shape `config.embeddings_shape`: float32, float16 or bfloat16, on the same device.
        config: The grid.

    Returns:
        [..., levels * channels], level by level, with the dtype of `embeddings` even under autocast.
    """
    _check_config(config)
    inputs = _checks.points(inputs, config.dims)
    if _checks.tensor("embeddings", embeddings).shape != config.embeddings_shape:
        raise ValueError(f"embeddings must have shape {list(config.embeddings_shape)}, not {list(embeddings.shape)}")
    return _autograd.encode(inputs, embeddings, grid_spec(config), embeddings.dtype)


class HashEncoder(nn.Module):
    """`hash_encode` with a trainable table. The state_dict holds `embeddings`, and not the config."""

    def __init__(
        self,
        config: GridConfig | None = None,
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.config = GridConfig() if config is None else config
        _check_config(self.config)
        self.embeddings = nn.Parameter(torch.empty(self.config.embeddings_shape, device=device, dtype=dtype))
        self.reset_parameters()

    @property
    def output_dim(self) -> int:
        """Features of a point: levels * channels."""
        return self.config.output_dim

    def reset_parameters(self) -> None:
        """Fill the table with small uniform noise."""
        nn.init.uniform_(self.embeddings, -INITIAL_RANGE, INITIAL_RANGE)

    def forward(self, inputs: Tensor) -> Tensor:
        """Encode [..., dims] in the unit cube as [..., output_dim]."""
        return hash_encode(inputs, self.embeddings, self.config)

    def extra_repr(self) -> str:
        return repr(self.config)
