#!/usr/bin/env python3
"""Train a small NeRF on a generated scene, and save its renders of unseen views with their PSNR."""

from __future__ import annotations

import argparse
import json
import math
import sys
import time
from pathlib import Path

try:
    import torch
    from cuext_hash_encoder import GridConfig, HashEncoder
    from cuext_ray_marching import OccupancyGrid, composite
    from pictures import choose_device, psnr
    from PIL import Image
    from torch import Tensor, nn
    from tqdm import trange
except ModuleNotFoundError as missing:
    ours = "cuext" in str(missing.name)
    fix = "cuext build hash-encoder ray-marching --install" if ours else "pip install numpy pillow torch tqdm"
    sys.exit(f"train_nerf.py: error: {missing}\n  fix: {fix}")

# Centre, radius and colour. They lie in [-1, 1]^3, before a white background.
BALLS = (
    ((0.0, 0.0, 0.0), 0.42, (0.9, 0.25, 0.2)),
    ((0.6, -0.2, 0.25), 0.26, (0.2, 0.5, 0.9)),
    ((-0.5, 0.35, 0.3), 0.24, (0.25, 0.75, 0.3)),
    ((-0.2, -0.3, -0.6), 0.28, (0.95, 0.75, 0.15)),
)
TRAINING_VIEWS, TEST_VIEWS = 60, 4
CAMERA_DISTANCE = 3.0
LEARNING_RATE = 0.02
STEPS_PER_GRID_UPDATE = 16


def camera_rays(views: int, size: int, turn: float) -> tuple[Tensor, Tensor]:
    """Return origins and unit directions [views, size, size, 3] of cameras on a spiral, which look at the origin."""
    index = torch.arange(views)
    height, angle = 0.9 - 1.8 * (index + 0.5) / views, turn + index * math.pi * (3 - math.sqrt(5))
    radius = (1 - height**2).sqrt()
    back = torch.stack([radius * angle.cos(), height, radius * angle.sin()], -1).view(views, 1, 1, 3)
    right = torch.stack([angle.sin(), torch.zeros(views), -angle.cos()], -1).view(views, 1, 1, 3)
    across = ((torch.arange(size) + 0.5) / size - 0.5) * 0.7
    directions = across.view(size, 1) * right - across.view(size, 1, 1) * torch.linalg.cross(back, right) - back
    return (CAMERA_DISTANCE * back).expand_as(directions), nn.functional.normalize(directions, dim=-1)


def trace_scene(origins: Tensor, directions: Tensor) -> Tensor:
    """Return the true colours [..., 3] of rays: striped balls under one light."""
    colours, nearest = torch.ones_like(origins), torch.full_like(origins[..., :1], math.inf)
    light = origins.new_tensor([0.48, 0.8, 0.36])
    for centre, radius, paint in BALLS:
        offset = origins - origins.new_tensor(centre)
        along = -(offset * directions).sum(-1, keepdim=True)
        t = along - (radius**2 + along**2 - offset.square().sum(-1, keepdim=True)).sqrt()  # NaN for a miss
        normals = (offset + t * directions) / radius
        shade = (0.65 + 0.35 * (normals * light).sum(-1, keepdim=True)) * (0.85 + 0.15 * (12 * normals[..., 1:2]).sin())
        colours = torch.where(t < nearest, shade * origins.new_tensor(paint), colours)
        nearest = torch.fmin(nearest, t)
    return colours


class Nerf(nn.Module):
    """Density and colour over [-1, 1]^3, with detail to suit pictures of `size` pixels a side."""

    def __init__(self, size: int) -> None:
        super().__init__()
        resolution = max(size, 16)
        encoder = HashEncoder(GridConfig(levels=6, base_resolution=8, max_resolution=resolution, log2_max_rows=16))
        self.field = nn.Sequential(encoder, nn.Linear(encoder.output_dim, 32), nn.ReLU(), nn.Linear(32, 4))
        self.grid = OccupancyGrid(resolution=min(2 ** int(math.log2(resolution / 2)), 128))
        self.step_size = 2 / resolution

    def query(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return densities [M] and colours [M, 3]."""
        raw = self.field((points + 1) / 2)
        return raw[:, 0].clamp(max=12).exp(), raw[:, 1:].sigmoid()

    def forward(self, origins: Tensor, directions: Tensor) -> Tensor:
        """Return the colours [N, 3] of rays [N, 3]."""
        samples = self.grid.march(origins, directions, perturb=self.training, step_size=self.step_size)
        rendering = composite(*self.query(samples.positions), samples.ts, samples.rays)
        return rendering.color + (1 - rendering.opacity).unsqueeze(-1)


def train(model: Nerf, size: int, steps: int, batch_size: int, device: str) -> None:
    origins, directions = (each.reshape(-1, 3).to(device) for each in camera_rays(TRAINING_VIEWS, size, turn=0))
    colours = trace_scene(origins, directions)
    # A tiny epsilon, because rows that few points touch have tiny gradients.
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, betas=(0.9, 0.99), eps=1e-15)
    progress = trange(steps, desc="training", unit="step", disable=None)  # shown only on a terminal
    for step in progress:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (steps - step) / steps)
        batch = torch.randint(len(origins), (batch_size,), device=device)
        error = model(origins[batch], directions[batch]) - colours[batch]
        optimizer.zero_grad()
        error.square().mean().backward()
        optimizer.step()
        if (step + 1) % STEPS_PER_GRID_UPDATE == 0:
            model.grid.update(lambda points: model.query(points)[0], decay=0.5, threshold=0.1)
            progress.set_postfix_str(f"{psnr(error):.1f} dB, {model.grid.occupied_fraction():.0%} occupied")


def save_views(model: Nerf, size: int, device: str, folder: Path) -> list[float]:
    """Save each test view, with the render left of the truth, and return the saved renders' PSNRs."""
    scores = []
    for view, rays in enumerate(zip(*camera_rays(TEST_VIEWS, size, turn=1))):
        origins, directions = (each.reshape(-1, 3).to(device) for each in rays)
        with torch.no_grad():
            render = torch.cat([model(*part) for part in zip(origins.split(2**14), directions.split(2**14))])
        pair = [
            each.clamp(0, 1).mul(255).round().view(size, size, 3) for each in (render, trace_scene(origins, directions))
        ]
        Image.fromarray(torch.cat(pair, 1).byte().cpu().numpy()).save(folder / f"view-{view}.png")
        scores.append(psnr((pair[0] - pair[1]) / 255))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, metavar="DIR", default="nerf", help="folder for results (default: nerf)")
    parser.add_argument("--size", type=int, help="pictures' side in pixels (default: 256 on a GPU, else 64)")
    parser.add_argument("--steps", type=int, help="training steps (default: 1500 on a GPU, else 400)")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    args = parser.parse_args()

    device = choose_device(parser, args.device)
    size, steps, batch_size = (256, 1500, 8192) if device == "cuda" else (64, 400, 512)
    size, steps = size if args.size is None else args.size, steps if args.steps is None else args.steps
    if not 1 <= size <= 1024:
        parser.error(f"--size must be from 1 to 1024, not {size}")
    if steps < 1:
        parser.error(f"--steps must be at least 1, not {steps}")

    torch.manual_seed(0)
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        model, start = Nerf(size).to(device), time.perf_counter()
        train(model, size, steps, batch_size, device)
        scores = save_views(model.eval(), size, device, args.out)
        mean, seconds = sum(scores) / len(scores), time.perf_counter() - start
        (args.out / "psnr.json").write_text(json.dumps({"schema": 1, "mean": mean, "views": scores}) + "\n")
    except OSError as error:
        parser.error(f"--out {args.out}: cannot write there: {error}")
    print(
        f"PSNR {mean:.2f} dB on {len(scores)} unseen views: {size}x{size}, {steps} steps, {seconds:.1f} s on {device}"
    )
    print(f"saved the renders, each left of the truth, and psnr.json in {args.out}")


if __name__ == "__main__":
    main()
