"""Pictures and options that the examples share."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor


def pixel_centres(height: int, width: int) -> Tensor:
    """Return (x, y) in the unit square, [height, width, 2]. The longer side spans it, so that cells are square."""
    y, x = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    return (torch.stack([x, y], -1) + 0.5) / max(height, width)


def generate_image(size: int) -> Tensor:
    """Return a Julia set, [size, size, 3] from 0 to 1: it has smooth areas, sharp edges and detail at every scale."""
    z = torch.view_as_complex(pixel_centres(2 * size, 2 * size) * 3 - 1.5)
    depth = torch.zeros(z.shape)
    for _ in range(48):
        radius = z.abs()
        depth += (2 - radius / 2).clamp(0, 1)
        z = torch.where(radius < 4, z * z + complex(-0.8, 0.156), z)
    colours = 0.5 + 0.5 * torch.cos(depth.sqrt().unsqueeze(-1) * 1.3 + torch.tensor([1.4, 2.1, 2.9]))
    return colours.view(size, 2, size, 2, 3).mean((1, 3))


def load_image(path: Path, size: int) -> Tensor:
    """Return the file as [height, width, 3] from 0 to 1, shrunk if a side is longer than `size`."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I"):  # Converting 16-bit grey straight to RGB would clip it.
            image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
        image = image.convert("RGB")
    image.thumbnail((size, size))
    return torch.from_numpy(np.array(image)) / 255


def psnr(error: Tensor) -> float:
    """Return the peak signal-to-noise ratio in decibels, at most 100, given differences of colours from 0 to 1."""
    return -10 * math.log10(max(float(error.detach().square().mean()), 1e-10))


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def choose_device(parser: argparse.ArgumentParser, named: str | None) -> str:
    """Return the device of the option --device, or else the GPU if there is one."""
    if named == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda: torch sees no GPU")
    return named or ("cuda" if torch.cuda.is_available() else "cpu")


def save_image(parser: argparse.ArgumentParser, image: Tensor, path: Path) -> None:
    """Write [height, width, 3], from 0 to 1, as a PNG. A failure is reported as one of the option --out."""
    try:
        Image.fromarray(image.clamp(0, 1).mul(255).round().byte().cpu().numpy()).save(path, format="PNG")
    except OSError as error:
        parser.error(f"--out {path}: cannot write it: {error}")
