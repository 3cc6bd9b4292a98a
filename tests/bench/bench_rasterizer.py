"""Time the rasterizer on a GPU beside Inria's `diff_gaussian_rasterization`, gsplat and Faster-GS, where installed.

A scene's points are repeated with a jitter, and get uniform opacities and scales, random rotations, and harmonics of
degree 3. All of those get gradients. Ours runs as `compat.inria`. Each peer's image is compared with ours, to show that
all do the same work. Ours is also timed with gradients for the camera.
"""

import argparse
import statistics
from functools import partial

import numpy as np
import torch
from cuext_rasterizer import Camera
from cuext_rasterizer.compat import inria
from gpu_timing import describe_machine, milliseconds, peak_megabytes, peer

CASES = ((1, 1, 0.02), (8, 3, 0.01), (24, 3, 0.006))  # copies of the points, zoom, largest scale
LEARNED = "cuext with camera gradients"


def load_capture(path):
    """Return points, the first camera's pose and intrinsics, and its width and height."""
    if path is not None:
        with np.load(path) as file:
            arrays = file["means3d"], file["viewmats"][0], file["Ks"][0]
            return *(torch.from_numpy(array).cuda() for array in arrays), int(file["width"]), int(file["height"])
    ball, ground = torch.nn.functional.normalize(torch.randn(40_000, 3)) / 2, torch.randn(100_000, 3) * 2
    ground[:, 1] = 0.5 + ground[:, 1] / 100
    camera = Camera.look_at((0, -1, -2.5), (0, 0, 0), (0, -1, 0), 648, 420)
    intrinsics = torch.tensor([[480.0, 0, 324], [0, 480, 210], [0, 0, 1]])
    return torch.cat([ball, ground]).cuda(), camera.view.T.cuda(), intrinsics.cuda(), 648, 420


def make_gaussians(points, copies, size):
    count = copies * len(points)
    scene = {
        "means3D": points.repeat(copies, 1) + 0.02 * torch.randn(count, 3, device="cuda"),
        "opacities": torch.rand(count, 1, device="cuda"),
        "scales": size * torch.rand(count, 3, device="cuda"),
        "rotations": torch.nn.functional.normalize(torch.randn(count, 4, device="cuda")),
        "shs": 0.3 * torch.randn(count, 16, 3, device="cuda"),
    }
    return {name: tensor.requires_grad_() for name, tensor in scene.items()}


def with_inria(module, camera, scene):
    """Return a function that renders the image, and the inputs that get gradients."""
    tangents = camera.width / (2 * camera.fx), camera.height / (2 * camera.fy)
    fields = [
        camera.height,
        camera.width,
        *tangents,
        torch.zeros(3, device="cuda"),
        1.0,
        camera.view,
        camera.projection,
    ]
    fields += [3, camera.position]
    flags = [False] * (len(module.GaussianRasterizationSettings._fields) - len(fields))
    rasterizer = module.GaussianRasterizer(module.GaussianRasterizationSettings(*fields, *flags))
    inputs = {**scene, "means2D": torch.zeros_like(scene["means3D"], requires_grad=True)}
    return lambda: rasterizer(**inputs)[0], list(inputs.values())


def with_learned_camera(camera, scene):
    matrices = [tensor.clone().requires_grad_() for tensor in camera[:3]]
    render, inputs = with_inria(inria, Camera(*matrices, *camera[3:]), scene)
    return render, inputs + matrices


def with_gsplat(gsplat, camera, intrinsics, scene):
    inputs = [scene[name] for name in ("means3D", "rotations", "scales", "opacities", "shs")]
    inputs[3] = inputs[3].detach()[:, 0].requires_grad_()
    view = camera.view.T.contiguous()[None], intrinsics[None], camera.width, camera.height
    options = {"sh_degree": 3, "packed": False, "near_plane": camera.near}
    return lambda: gsplat.rasterization(*inputs, *view, **options)[0], inputs


def with_faster_gs(module, camera, intrinsics, scene):
    """It takes the scales and opacities before their activations, and the first harmonic apart from the rest."""
    means, opacities, scales, rotations, shs = (tensor.detach() for tensor in scene.values())
    inputs = [means, scales.log(), rotations, opacities.logit(), shs[:, :1].contiguous(), shs[:, 1:].contiguous()]
    inputs = [tensor.requires_grad_() for tensor in inputs]
    (fx, _, cx), (_, fy, cy), _ = intrinsics.tolist()
    view = camera.view.T.contiguous(), camera.position, torch.zeros(3, device="cuda")
    settings = module.RasterizerSettings(
        *view, 16, camera.width, camera.height, fx, fy, cx, cy, camera.near, 1e4, False
    )
    densification = torch.zeros(2, len(means), device="cuda")
    return lambda: module.diff_rasterize(*inputs, densification, settings), inputs


def psnr(render, ours):
    image = render().detach()
    image = image[0].permute(2, 0, 1) if image.dim() == 4 else image
    return -10 * (image - ours().detach()).square().mean().log10().item()


def both_passes(render, inputs, upstream):
    image = render()
    torch.autograd.grad(image, inputs, upstream.view(image.shape))


def measure(renderers, camera):
    """Return each renderer's milliseconds forward, its milliseconds for both passes, and its peak megabytes."""
    upstream = torch.rand(3 * camera.height * camera.width, device="cuda")
    steps = {name: partial(both_passes, *pair, upstream) for name, pair in renderers.items()}
    forwards = milliseconds({name: render for name, (render, _) in renderers.items()})
    return forwards, milliseconds(steps), {name: peak_megabytes(step) for name, step in steps.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", nargs="?", help="an .npz with means3d, viewmats, Ks, width and height")
    path = parser.parse_args().scene
    describe_machine()
    torch.manual_seed(0)
    points, pose, intrinsics, width, height = load_capture(path)
    original, gsplat, gains = peer("diff_gaussian_rasterization"), peer("gsplat"), {}
    faster_gs = peer("FasterGSCudaBackend.torch_bindings")
    print("Cells are ms forward / ms forward and backward / peak MB beyond the inputs.")
    for copies, zoom, size in CASES:
        scene, lens = make_gaussians(points, copies, size), intrinsics.clone()
        lens[:2] *= zoom
        (fx, _, cx), (_, fy, cy), _ = lens.tolist()
        camera = Camera.from_intrinsics(pose, zoom * width, zoom * height, fx, fy, cx, cy)
        renderers = {"cuext": with_inria(inria, camera, scene), LEARNED: with_learned_camera(camera, scene)}
        if original:
            renderers["Inria"] = with_inria(original, camera, scene)
        if gsplat:
            renderers["gsplat"] = with_gsplat(gsplat, camera, lens, scene)
        if faster_gs:
            renderers["Faster-GS"] = with_faster_gs(faster_gs, camera, lens, scene)
        results = measure(renderers, camera)
        cells = ["{} {:.3f} / {:.3f} / {:.0f}".format(name, *(each[name] for each in results)) for name in renderers]
        print(f"{copies * len(points)} Gaussians, {camera.width}x{camera.height}", *cells, sep=" | ", flush=True)
        peers = [name for name in renderers if name not in ("cuext", LEARNED)]
        ours, groups = renderers["cuext"][0], {name: [name] for name in peers}
        print("  dB from our image:", *(f"{name} {psnr(renderers[name][0], ours):.0f}" for name in peers))
        if original and gsplat:
            groups["the better of Inria and gsplat"] = ["Inria", "gsplat"]
        for label, names in groups.items():
            gains.setdefault(label, []).append([min(each[name] for name in names) / each["cuext"] for each in results])
    for label, rows in gains.items():
        means = (statistics.geometric_mean(column) for column in zip(*rows))
        print("geometric mean gain over {}: {:.2f} / {:.2f} / {:.2f}".format(label, *means))


if __name__ == "__main__":
    main()
