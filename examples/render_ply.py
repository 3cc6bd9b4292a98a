#!/usr/bin/env python3
"""Render a .ply file of 3D Gaussian Splatting to a picture."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

try:
    import torch
    from cuext_rasterizer import Camera, rasterize
    from pictures import choose_device, positive_integer, save_image
    from splat_file import read_splats
    from torch import Tensor
except ModuleNotFoundError as missing:
    fix = "cuext build rasterizer --install" if "cuext" in str(missing.name) else "pip install numpy pillow torch"
    sys.exit(f"render_ply.py: error: {missing}\n  fix: {fix}")


def choose_camera(means: Tensor, args: argparse.Namespace) -> Camera:
    """Unless told otherwise, look at the scene's middle from slightly above. Medians ignore its far background."""
    target = means.nanmedian(0).values if args.target is None else torch.tensor(args.target)
    up = torch.nn.functional.normalize(torch.tensor(args.up), dim=0)
    if args.eye is None:
        axis = torch.eye(3)[2 if up[2].abs() < 0.9 else 1]
        radius = float((means - target).norm(dim=1).nanmedian()) or 1.0
        eye = target + 3 * radius * (0.3 * up - axis)
    else:
        eye = torch.tensor(args.eye)
    near = min(0.2, 0.05 * float((eye - target).norm()))
    return Camera.look_at(eye, target, up, args.width, args.height, args.fov, near)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, metavar="PLY")
    parser.add_argument("--out", type=Path, metavar="FILE", default="render.png", help="PNG (default: render.png)")
    parser.add_argument("--width", type=positive_integer, default=960, help="default: 960")
    parser.add_argument("--height", type=positive_integer, default=540, help="default: 540")
    parser.add_argument("--fov", type=float, default=50, help="degrees from top to bottom (default: 50)")
    point: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    parser.add_argument("--eye", **point, help="the camera's position (default: outside most of the scene)")
    parser.add_argument("--target", **point, help="what it looks at (default: the scene's middle)")
    parser.add_argument("--up", **point, default=(0.0, -1.0, 0.0), help="default: 0 -1 0, as COLMAP usually has it")
    parser.add_argument("--antialiasing", action="store_true", help="for a scene that was trained with it")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    args = parser.parse_args()
    device = choose_device(parser, args.device)

    try:
        scene: dict[str, Any] = {name: tensor.to(device) for name, tensor in read_splats(args.scene).items()}
    except (OSError, ValueError) as error:
        parser.error(f"{args.scene}: {error}")
    if args.out.exists() and args.out.samefile(args.scene):
        parser.error(f"--out {args.out}: it would overwrite the scene")
    try:
        camera = choose_camera(scene["means"].cpu(), args)
        result = rasterize(camera.to(device), **scene, antialiasing=args.antialiasing)
    except ValueError as error:
        parser.error(str(error))
    save_image(parser, result.color.permute(1, 2, 0), args.out)
    eye = " ".join(f"{value:.3g}" for value in camera.position.tolist())
    print(f"{int((result.radii > 0).sum())} of {len(result.radii)} Gaussians are in view from {eye}; saved {args.out}")


if __name__ == "__main__":
    main()
