"""Multiresolution hash encoding for PyTorch, on CUDA and the CPU.

`HashEncoder` and `hash_encode` are the package's own interface. `compat` holds drop-ins for other projects'
encoders, and `reference` the same maths in plain torch.
"""

# The binary links against torch's libraries, which only importing torch makes findable.
import torch as _torch  # noqa: F401

from ._config import GridConfig
from ._encoder import HashEncoder, hash_encode
from ._training_device import trained_on

__all__ = ["GridConfig", "HashEncoder", "hash_encode", "trained_on"]
