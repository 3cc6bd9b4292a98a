"""Seeded scenes for the ray marcher's tests. They are drawn on the CPU, so every device gets the same ones."""

import torch
from cuext_ray_marching import intersect_box


def random_rays(count, bound=1.0):
    """Return origins inside and outside the cube, and directions of about unit length of which some miss it."""
    rays_o = torch.randn(count, 3) * bound
    rays_d = torch.nn.functional.normalize((torch.rand(count, 3) * 2.4 - 1.2) * bound - rays_o)
    return rays_o, rays_d * (0.8 + 0.4 * torch.rand(count, 1))


def random_bits(cascades, resolution, share=0.3):
    cells = torch.rand(cascades * resolution**3 // 8, 8) < share
    return (cells << torch.arange(8)).sum(1).to(torch.uint8)


def random_scene(device, count=40, bound=1.0, cascades=1, resolution=16, share=0.3):
    """Return the positional arguments of `march`, and those that describe the grid."""
    rays_o, rays_d = random_rays(count, bound)
    nears, fars = intersect_box(rays_o, rays_d, torch.tensor([-bound] * 3 + [bound] * 3), 0.05)
    tensors = [rays_o, rays_d, nears, fars, random_bits(cascades, resolution, share)]
    return [tensor.to(device) for tensor in tensors], {"bound": bound, "cascades": cascades, "resolution": resolution}


def compat_scene(scene, grid):
    """Return a result of `random_scene` as the first eight arguments of `march_rays_train`."""
    rays_o, rays_d, nears, fars, bits = scene
    return rays_o, rays_d, grid["bound"], bits, grid["cascades"], grid["resolution"], nears, fars


def random_medium(device, counts=(5, 0, 1, 31, 32, 33, 70, 200), channels=3, dtype=torch.float32, density=8.0):
    """Return sigmas, rgbs, ts and rays for rays with the given numbers of samples."""
    counts = torch.as_tensor(counts, dtype=torch.int32)
    samples = int(counts.sum())
    ts = torch.stack([torch.rand(samples) * 3, 0.01 + 0.02 * torch.rand(samples)], 1).to(device, dtype)
    sigmas = (torch.rand(samples) * density).to(device, dtype).requires_grad_()
    rgbs = torch.rand(samples, channels).to(device, dtype).requires_grad_()
    return sigmas, rgbs, ts, torch.stack([counts.cumsum(0).int() - counts, counts], 1).to(device)


def as_torch_ngp(ts, rays):
    """Return deltas and a ray table of torch-ngp's, with the rays' indices shuffled."""
    ids = torch.randperm(len(rays)).to(rays)
    return ts.flip(1) * ts.new_tensor([1, 0.01]), torch.cat([ids[:, None], rays], 1)


def with_gradients(outputs, inputs):
    """Return the outputs, then the inputs' gradients for upstream gradients that depend only on the outputs' shapes."""
    upstream = [torch.arange(out.numel(), device=out.device).cos().view(out.shape).to(out.dtype) for out in outputs]
    return *(out.detach() for out in outputs), *torch.autograd.grad(list(outputs), list(inputs), upstream)


def soil_memory(device):
    """Leave NaNs in freed memory, so that an output that is not written in full is unlikely to hold zeros."""
    blocks = [torch.full((2**power,), torch.nan, device=device) for power in range(2, 14) for _ in range(4)]
    blocks.clear()
