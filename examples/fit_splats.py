#!/usr/bin/env python3
"""Fit Gaussian splats to each of some pictures, print the PSNR and save the render."""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path

try:
    import torch
    from cuext_rasterizer import Camera, rasterize
    from pictures import choose_device, generate_image, load_image, positive_integer, psnr, save_image
    from PIL import Image
    from torch import Tensor
    from tqdm import trange
except ModuleNotFoundError as missing:
    fix = "cuext build rasterizer --install" if "cuext" in str(missing.name) else "pip install numpy pillow torch tqdm"
    sys.exit(f"fit_splats.py: error: {missing}\n  fix: {fix}")


def fit(image: Tensor, count: int, steps: int) -> Tensor:
    """Return the render of `count` splats that were fitted to the image [height, width, 3]."""
    height, width, _ = image.shape
    # At this depth, a unit of the world is a pixel.
    distance, device = 4.0 * max(height, width), image.device
    camera = Camera.from_intrinsics(torch.eye(4, device=device), width, height, distance, cx=0, cy=0)
    spacing = math.sqrt(height * width / count)

    pixels = torch.rand(count, 2, device=device) * torch.tensor([width, height], device=device)
    colours = image[pixels[:, 1].long().clamp(max=height - 1), pixels[:, 0].long().clamp(max=width - 1)]
    log_scales = torch.full((count, 3), math.log(0.7 * spacing), device=device)
    rotations, logits = torch.randn(count, 4, device=device), torch.zeros(count, device=device)
    rates = ((pixels, 0.05 * spacing), (colours, 0.02), (log_scales, 0.04), (rotations, 0.05), (logits, 0.05))
    optimizer = torch.optim.Adam([{"params": [tensor.requires_grad_()], "lr": rate} for tensor, rate in rates])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    background = image.mean((0, 1))

    def render() -> Tensor:
        means = torch.nn.functional.pad(pixels, (0, 1), value=distance)
        shape = log_scales.exp()
        result = rasterize(
            camera, means, logits.sigmoid(), scales=shape, rotations=rotations, features=colours, background=background
        )
        return result.color.permute(1, 2, 0)

    for _ in trange(steps, desc="fitting", unit="step", disable=None):
        optimizer.zero_grad()
        (render() - image).square().sum().backward()  # type: ignore[no-untyped-call, unused-ignore]
        optimizer.step()
        schedule.step()
    return render().detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path, metavar="PICTURE", help="default: a generated fractal")
    parser.add_argument("--out", type=Path, metavar="DIR", default="splats", help="folder to write (default: splats)")
    parser.add_argument("--size", type=positive_integer, default=256, help="longest side in pixels (default: 256)")
    parser.add_argument("--splats", type=positive_integer, default=5000, help="for each picture (default: 5000)")
    parser.add_argument("--steps", type=positive_integer, default=300, help="training steps (default: 300)")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    args = parser.parse_args()
    device = choose_device(parser, args.device)

    images = {} if args.pictures else {args.out / "fractal.png": generate_image(args.size)}
    for path in args.pictures:
        out = args.out / f"{path.stem}.png"
        if out in images or any(out.exists() and other.exists() and out.samefile(other) for other in args.pictures):
            parser.error(f"--out {args.out}: the render of {path} would overwrite {out}")
        try:
            images[out] = load_image(path, args.size)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            parser.error(f"{path}: cannot read it as an image: {error}")
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--out {args.out}: cannot write there: {error}")

    for out, image in images.items():
        torch.manual_seed(0)
        start = time.perf_counter()
        render = fit(image.to(device), args.splats, args.steps).clamp(0, 1).cpu()
        save_image(parser, render, out)
        print(f"PSNR {psnr(render - image):.2f} dB in {time.perf_counter() - start:.1f} s on {device}; saved {out}")


if __name__ == "__main__":
    main()
