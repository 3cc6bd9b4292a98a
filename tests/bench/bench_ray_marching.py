"""Time the ray marcher on a GPU, beside whichever peers are installed.

The peers are stable-dreamfusion's `raymarching` and, for compositing, `nerfacc`. The scene is one 128^3 cascade that is
occupied between the radii 0.5 and 0.6, seen from the radius 2.5.
"""

import argparse
from functools import partial

import torch
from cuext_ray_marching.compat import stable_dreamfusion as ours
from gpu_timing import describe_machine, milliseconds, peak_megabytes, peer

RESOLUTION = 128


def make_scene(count):
    """Return the first eight arguments of `march_rays_train`."""
    torch.manual_seed(0)
    cells = ours.morton3D_invert(torch.arange(RESOLUTION**3, device="cuda"))
    radii = ((cells + 0.5) * 2 / RESOLUTION - 1).norm(dim=1)
    bitfield = ours.packbits(((radii > 0.5) & (radii < 0.6)).float(), 0.5)
    rays_o = 2.5 * torch.nn.functional.normalize(torch.randn(count, 3, device="cuda"))
    rays_d = torch.nn.functional.normalize(torch.rand(count, 3, device="cuda") * 1.4 - 0.7 - rays_o)
    nears, fars = ours.near_far_from_aabb(rays_o, rays_d, torch.tensor([-1.0] * 3 + [1.0] * 3, device="cuda"))
    return rays_o, rays_d, 1.0, bitfield, 1, RESOLUTION, nears, fars


class Idle(torch.autograd.Function):
    """Has a compositor's inputs and outputs and launches nothing, which shows what autograd alone costs."""

    @staticmethod
    def forward(ctx, sigmas, rgbs, rays):
        ctx.save_for_backward(sigmas, rgbs)
        return tuple(sigmas.new_empty(len(rays), *width) for width in ((), (), (3,)))

    @staticmethod
    def backward(ctx, *upstream):
        return *map(torch.empty_like, ctx.saved_tensors), None


def compositing_calls(marchers, nerfacc, ts, rays):
    """Return, by name, functions that render opacity, depth and colour and differentiate all three."""
    sigmas = (20 * torch.rand_like(ts[:, 0])).requires_grad_()
    rgbs = torch.rand(len(ts), 3, device="cuda", requires_grad=True)
    upstream = [torch.rand(len(rays), *width, device="cuda") for width in ((), (), (3,))]

    def with_marcher(module):
        return torch.autograd.grad(module.composite_rays_train(sigmas, rgbs, ts, rays)[1:], (sigmas, rgbs), upstream)

    calls = {name: partial(with_marcher, module) for name, module in marchers.items()}
    if nerfacc is not None:
        ids, packed = ours.flatten_rays(rays, len(ts)).long(), rays.long()
        starts, ends = ts[:, 0] - ts[:, 1], ts[:, 0].contiguous()

        def with_nerfacc():
            weights = nerfacc.render_weight_from_density(starts, ends, sigmas, packed_info=packed)[0]
            opacity, depth, color = (
                nerfacc.accumulate_along_rays(weights, values, ids, len(rays)) for values in (None, ends[:, None], rgbs)
            )
            return torch.autograd.grad((opacity.squeeze(1), depth.squeeze(1), color), (sigmas, rgbs), upstream)

        calls["nerfacc"] = with_nerfacc
    calls["autograd alone"] = lambda: torch.autograd.grad(Idle.apply(sigmas, rgbs, rays), (sigmas, rgbs), upstream)
    return calls


def render(module, scene):
    """Run the renderer's inference loop through a uniform medium."""
    count = len(scene[0])
    sums = [torch.zeros(shape, device="cuda") for shape in (count, count, (count, 3))]
    alive, rays_t = torch.arange(count, dtype=torch.int32, device="cuda"), scene[6].clone()
    while len(alive):
        state = (len(alive), max(min(count // len(alive), 8), 1), alive, rays_t)
        xyzs, _, ts = module.march_rays(*state, *scene)
        module.composite_rays(*state, torch.full_like(ts[:, 0], 10), xyzs, ts, *sums)
        alive = alive[alive >= 0]


def report(title, calls, repeats):
    times = milliseconds(calls, repeats, warm_up=max(repeats // 6, 1))
    print(f"  {title}")
    for name, call in calls.items():
        ratio = times[name] / times["cuext"]
        print(f"    {name:<20}{times[name]:9.3f} ms {ratio:6.2f} x ours {peak_megabytes(call):9.2f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rays", type=int, nargs="+", default=[4096, 262144])
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    describe_machine()
    marchers, nerfacc, original = {"cuext": ours}, peer("nerfacc"), peer("raymarching")
    if hasattr(original, "flatten_rays"):  # torch-ngp's package has the same name, but other arguments.
        marchers["stable-dreamfusion"] = original
    for count in options.rays:
        scene = make_scene(count)
        ts, rays = ours.march_rays_train(*scene)[2:]
        print(f"{count} rays, {len(ts)} samples")
        marching = {name: partial(module.march_rays_train, *scene) for name, module in marchers.items()}
        report("march_rays_train", marching, options.repeats)
        compositing = compositing_calls(marchers, nerfacc, ts, rays)
        report("compositing, forward and backward", compositing, options.repeats)
        with torch.autograd.set_multithreading_enabled(False):
            report("the same, with backward on the calling thread", compositing, options.repeats)
        inference = {name: partial(render, module, scene) for name, module in marchers.items()}
        report("inference loop", inference, max(options.repeats // 6, 1))


if __name__ == "__main__":
    main()
