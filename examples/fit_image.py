#!/usr/bin/env python3
"""Fit an image with the hash encoder and a tiny MLP, print the PSNR and save the fitted picture."""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path

try:
    import torch
    from cuext_hash_encoder import GridConfig, HashEncoder
    from pictures import choose_device, generate_image, load_image, pixel_centres, positive_integer, psnr, save_image
    from PIL import Image
    from torch import Tensor, nn
except ModuleNotFoundError as missing:
    fix = "cuext build hash-encoder --install" if "cuext" in str(missing.name) else "pip install numpy pillow torch"
    sys.exit(f"fit_image.py: error: {missing}\n  fix: {fix}")

BATCH = 4096
LEARNING_RATE = 0.03


def make_model(resolution: int) -> nn.Module:
    """Return a network from points to colours. Its finest levels have far fewer rows than the image has pixels."""
    resolution = max(resolution, 16)
    log2_max_rows = max(int(2 * math.log2(resolution)) - 2, 8)
    encoder = HashEncoder(GridConfig(dims=2, levels=8, max_resolution=resolution, log2_max_rows=log2_max_rows))
    return nn.Sequential(encoder, nn.Linear(encoder.output_dim, 64), nn.ReLU(), nn.Linear(64, 3))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, metavar="FILE", help="the image to fit (default: a generated fractal)")
    parser.add_argument("--out", type=Path, metavar="FILE", default="fit.png", help="PNG to write (default: fit.png)")
    parser.add_argument("--size", type=positive_integer, default=256, help="longest side in pixels (default: 256)")
    parser.add_argument("--steps", type=positive_integer, default=300, help="training steps (default: 300)")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    args = parser.parse_args()

    device = choose_device(parser, args.device)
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

    save_image(parser, pixels.view(height, width, 3) / 255, args.out)
    print(f"saved {args.out}")


if __name__ == "__main__":
    main()
