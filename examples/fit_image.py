#!/usr/bin/env python3
"""Fit an image with the hash encoder and a tiny MLP, print the PSNR and save the fitted picture."""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path

try:
    import numpy as np
    import torch
    from cuext_hash_encoder import GridConfig, HashEncoder
    from PIL import Image, ImageOps
    from torch import Tensor, nn
except ModuleNotFoundError as missing:
    fix = "cuext build hash-encoder --install" if "cuext" in str(missing.name) else "pip install numpy pillow torch"
    sys.exit(f"fit_image.py: error: {missing}\n  fix: {fix}")

BATCH = 4096
LEARNING_RATE = 0.03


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


def make_model(resolution: int) -> nn.Module:
    """Return a network from points to colours. Its finest levels have far fewer rows than the image has pixels."""
    resolution = max(resolution, 16)
    log2_max_rows = max(int(2 * math.log2(resolution)) - 2, 8)
    encoder = HashEncoder(GridConfig(dims=2, levels=8, max_resolution=resolution, log2_max_rows=log2_max_rows))
    return nn.Sequential(encoder, nn.Linear(encoder.output_dim, 64), nn.ReLU(), nn.Linear(64, 3))


def psnr(error: Tensor) -> float:
    """Return the peak signal-to-noise ratio in decibels, given differences between colours from 0 to 1."""
    return float(-10 * error.detach().square().mean().log10())


def train(model: nn.Module, points: Tensor, colours: Tensor, steps: int) -> None:
    """Fit `model` to colours [N, 3] at points [N, 2]."""
    # A tiny epsilon, because rows that few points touch have tiny gradients.
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, betas=(0.9, 0.99), eps=1e-15)
    for step in range(1, steps + 1):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (steps + 1 - step) / steps)
        batch = torch.randint(len(points), (BATCH,), device=points.device)
        error = model(points[batch]) - colours[batch]
        optimizer.zero_grad()
        error.square().mean().backward()
        optimizer.step()
        if step % math.ceil(steps / 5) == 0:
            print(f"step {step}/{steps}: {psnr(error):.1f} dB on the batch", file=sys.stderr)


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, metavar="FILE", help="the image to fit (default: a generated fractal)")
    parser.add_argument("--out", type=Path, metavar="FILE", default="fit.png", help="PNG to write (default: fit.png)")
    parser.add_argument("--size", type=positive_integer, default=256, help="longest side in pixels (default: 256)")
    parser.add_argument("--steps", type=positive_integer, default=300, help="training steps (default: 300)")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    args = parser.parse_args()

    device = args.device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda: torch sees no GPU")
    if args.out.is_dir() or not args.out.parent.is_dir():
        parser.error(f"--out {args.out}: not a file in a folder that exists")
    try:
        image = load_image(args.image, args.size) if args.image else generate_image(args.size)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        parser.error(f"--image {args.image}: cannot read it as an image: {error}")
    if args.image and args.out.exists() and args.out.samefile(args.image):
        parser.error(f"--out {args.out}: it would overwrite the image")

    start = time.perf_counter()
    torch.manual_seed(0)
    height, width, _ = image.shape
    points, colours = pixel_centres(height, width).view(-1, 2).to(device), image.reshape(-1, 3).to(device)
    model = make_model(max(height, width)).to(device)
    train(model, points, colours, args.steps)
    with torch.no_grad():
        pixels = torch.cat([model(chunk) for chunk in torch.split(points, 2**16)]).clamp(0, 1).mul(255).round()
    quality, seconds = psnr(pixels / 255 - colours), time.perf_counter() - start
    print(f"PSNR {quality:.2f} dB: {width}x{height} pixels, {args.steps} steps, {seconds:.1f} s on {device}")

    try:
        Image.fromarray(pixels.byte().view(height, width, 3).cpu().numpy()).save(args.out, format="PNG")
    except OSError as error:
        parser.error(f"--out {args.out}: cannot write it: {error}")
    print(f"saved {args.out}")


if __name__ == "__main__":
    main()
