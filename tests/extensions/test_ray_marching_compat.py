"""The interfaces of torch-ngp and stable-dreamfusion, called by position as their renderers call them."""

import math

import pytest
import torch
from cuext_ray_marching import reference
from cuext_ray_marching.compat import stable_dreamfusion, torch_ngp
from ray_marching_scenes import compat_scene, random_rays, random_scene, soil_memory
from torch.testing import assert_close

DIAGONAL = float(torch.tensor(3.0).sqrt() * 2)
FLAVORS = pytest.mark.parametrize("module", [torch_ngp, stable_dreamfusion], ids=["torch_ngp", "stable_dreamfusion"])


def march_train(module, arguments, perturb=False, dt_gamma=0, max_steps=256):
    options = (None, -1, perturb, -1, False) if module is torch_ngp else (perturb,)
    return module.march_rays_train(*arguments, *options, dt_gamma, max_steps)


@FLAVORS
@pytest.mark.parametrize(("perturb", "dt_gamma"), [(False, 0), (True, 1 / 8)])
def test_training_samples_match_the_reference(device, module, perturb, dt_gamma):
    scene, grid = random_scene(device, bound=3.0, cascades=3, resolution=32)
    torch.manual_seed(1)
    xyzs, dirs, steps, rays = march_train(module, compat_scene(scene, grid), perturb, dt_gamma, 64)
    torch.manual_seed(1)
    jitter = torch.rand(len(rays), device=device).cpu() * perturb
    longest = DIAGONAL * (4 if module is torch_ngp else 3) / 32
    scene = [tensor.cpu() for tensor in scene]
    options = {"step_size": DIAGONAL / 64, "max_step_size": longest, "dt_gamma": dt_gamma, "max_steps": 64}
    want = reference.march(*scene, **grid, **options, jitter=jitter)
    assert_close((xyzs, dirs, rays[:, -2:]), (want.positions, want.directions, want.rays), check_device=False)
    t, dt = want.ts.T
    if module is stable_dreamfusion:
        assert_close(steps.cpu(), torch.stack([t + dt, dt], 1))
        assert_close(module.flatten_rays(rays, len(t)).cpu(), want.ray_indices())
        return
    starts = scene[2] + jitter * (scene[2] * dt_gamma).clamp(DIAGONAL / 64, longest)
    previous, sampled = (t + dt).roll(1), want.rays[:, 1] > 0
    previous[want.rays[sampled, 0].long()] = starts[sampled]
    assert_close(steps.cpu(), torch.stack([dt, t + dt - previous], 1))
    assert rays[:, 0].tolist() == list(range(len(rays)))


def test_contraction_draws_far_samples_in(device):
    scene, grid = random_scene(device, bound=4.0, cascades=3, share=1.0)
    plain, contracted = (
        stable_dreamfusion.march_rays_train(*compat_scene(scene, grid), False, 0, 128, contract)[0]
        for contract in (False, True)
    )
    norm = plain.abs().amax(1, keepdim=True)
    assert_close(contracted, torch.where(norm > 1, plain * (2 - 1 / norm) / norm, plain))


@pytest.mark.parametrize(
    ("mean_count", "align", "force", "size"),
    [
        (-1, -1, False, 200),
        (-1, 128, False, 256),
        (-1, 100, False, 300),
        (50, 128, False, 256),  # The original would drop rays.
        (500, -1, False, 500),
        (500, 128, False, 512),
        (500, 128, True, 256),
    ],
)
def test_torch_ngp_pads_and_counts_but_drops_nothing(device, mean_count, align, force, size):
    rays_o, rays_d = torch.zeros(10, 3, device=device), torch.full((10, 3), 0.1, device=device)
    bits = torch.full((8,), 255, dtype=torch.uint8, device=device)
    nears, fars = torch_ngp.near_far_from_aabb(rays_o, rays_d, torch.tensor([-1.0] * 3 + [1.0] * 3, device=device))
    counters = torch.tensor([[0, 0], [7, 2**31 - 5]], dtype=torch.int32, device=device)
    soil_memory(device)
    *samples, rays = torch_ngp.march_rays_train(
        rays_o, rays_d, 1, bits, 1, 4, nears, fars, counters[1], mean_count, False, align, force, 0, 20
    )
    assert rays.tolist() == [[ray, 20 * ray, 20] for ray in range(10)]
    assert counters.tolist() == [[0, 0], [207, 2**31 - 1]]
    for values in samples:
        assert len(values) == size
        assert values[:200].all()
        assert not values[200:].any()


def field(xyzs, channels):
    return 6 * (5 * xyzs).sin().sum(1).abs(), (xyzs[:, :1] * torch.arange(1, channels + 1, device=xyzs.device)).cos()


def render_by_steps(module, arguments, channels, threshold, *options):
    """Run the renderers' inference loop."""
    rays_o, nears = arguments[0], arguments[6]
    count, padding = len(rays_o), (128,) if module is torch_ngp else ()
    sums = [rays_o.new_zeros(shape) for shape in (count, count, (count, channels))]
    alive, rays_t = torch.arange(count, dtype=torch.int32, device=rays_o.device), nears.clone()
    while len(alive):
        state = (len(alive), max(min(3 * count // len(alive), 8), 1), alive, rays_t)
        xyzs, _, steps = module.march_rays(*state, *arguments, *padding, False, 1 / 64, 256)
        assert module.composite_rays(*state, *field(xyzs, channels), steps, *sums, threshold, *options) == ()
        alive = alive[alive >= 0]
    return sums


@FLAVORS
@pytest.mark.parametrize("channels", [3, 6])
def test_inference_renders_what_training_does(device, module, channels):
    arguments = compat_scene(*random_scene(device, bound=2.0, cascades=2))
    xyzs, _, steps, rays = march_train(module, arguments, False, 1 / 64)
    opacity, depth, image = module.composite_rays_train(*field(xyzs, channels), steps, rays, -1)[-3:]
    if module is torch_ngp:
        depth = depth + opacity * arguments[6]
    assert opacity.mean() > 0.3
    assert_close(render_by_steps(module, arguments, channels, -1), [opacity, depth, image], rtol=1e-4, atol=1e-5)


def test_binarized_inference_gives_whole_opacities(device):
    arguments = compat_scene(*random_scene(device, bound=2.0, cascades=2))
    assert set(render_by_steps(stable_dreamfusion, arguments, 3, 1e-2, True)[0].tolist()) == {0, 1}


def test_inference_ends_a_ray_one_sample_after_it_is_opaque(device):
    alive = torch.tensor([2, 0, 1], dtype=torch.int32, device=device)
    rays_t, opacity, depth, image = (torch.zeros(shape, device=device) for shape in (3, 3, 3, (3, 1)))
    ts = torch.tensor([[1.0, 1], [2, 1], [3, 1]], device=device).repeat(3, 1)
    ts[8] = 0
    sigmas = torch.tensor([2.0, 2, 2, 0, 0, 2, 0, 0, 0], device=device) * math.log(2)
    stable_dreamfusion.composite_rays(3, 3, alive, rays_t, sigmas, ts[:, 1:], ts, opacity, depth, image, 0.3)
    assert (alive.tolist(), rays_t.tolist()) == ([-1, 0, -1], [3, 0, 0])
    assert opacity.tolist() == pytest.approx([3 / 4, 0, 15 / 16])
    assert depth.tolist() == pytest.approx([9 / 4, 0, 3 / 4 + 6 / 16])


def test_inference_marching_pads_with_zeros_and_jitters(device):
    arguments = compat_scene(*random_scene(device, share=1.0))
    nears, fars = arguments[6:]
    alive = (fars - nears).topk(2).indices.int()
    nears[int(alive[1])] = fars[int(alive[1])]
    soil_memory(device)
    xyzs, _, deltas = torch_ngp.march_rays(2, 4, alive, nears, *arguments, 8, False)
    assert deltas.any(1).tolist() == [True] * 4 + [False] * 12
    shift = (torch_ngp.march_rays(2, 4, alive, nears, *arguments, 8, True)[0] - xyzs).norm(dim=1)
    assert 0 < shift[0] < 1.2 * DIAGONAL / 1024


def test_sphere_angles_lead_back_to_the_ray(device):
    rays_o, rays_d = (tensor.to(device) for tensor in random_rays(100))
    angles = torch_ngp.sph_from_ray(rays_o, rays_d, 8)
    theta, phi = (angles[:, 0] + 1) * math.pi / 2, angles[:, 1] * math.pi
    hits = 8 * torch.stack([theta.sin() * phi.cos(), theta.cos(), theta.sin() * phi.sin()], 1)
    assert_close(*(torch.nn.functional.normalize(vectors) for vectors in (hits - rays_o, rays_d)))


def test_morton_codes(device):
    coords = torch.cat([torch.eye(3).long(), torch.full((1, 3), 1023), torch.randint(1024, (500, 3))]).to(device)
    codes = torch_ngp.morton3D(coords)
    assert codes[:4].tolist() == [1, 2, 4, 2**30 - 1]
    assert_close(codes, reference.morton(coords).int())
    assert_close(torch_ngp.morton3D_invert(codes.long()), coords.int())
    assert_close(torch_ngp.morton3D(coords - 1024), codes)


def test_packbits(device):
    grid = torch.tensor([[1, 0.5, 0, math.nan, 0, 0, 0, 2], [0, 1, 0, 0, 0, 0, 0, -1]], device=device)
    assert torch_ngp.packbits(grid, 0.5).tolist() == [129, 2]
    memory = torch.full((4,), 9, dtype=torch.uint8, device=device)
    bitfield = memory[::2]
    assert torch_ngp.packbits(grid, grid[0, 1], bitfield) is bitfield
    assert memory.tolist() == [129, 9, 2, 9]


@FLAVORS
def test_rays_of_any_precision_and_batch_shape_are_read_as_float32(device, module):
    rays_o, rays_d, *rest = compat_scene(*random_scene(device))
    rays_o, rays_d = rays_o.half(), rays_d.double().requires_grad_()
    with torch.autocast(device):
        got = march_train(module, (rays_o.view(4, 10, 3), rays_d.view(4, 10, 3), *rest))
    assert_close(got, march_train(module, (rays_o.float(), rays_d.float(), *rest)), rtol=0, atol=0)
    assert torch.autograd.grad(got[0].sum(), rays_d)[0].dtype == torch.float64


@FLAVORS
def test_cpu_rays_follow_a_grid_on_the_gpu(cuda, module):
    rays_o, rays_d, *rest = arguments = compat_scene(*random_scene(cuda))
    aabb = torch.tensor([-1.0] * 3 + [1.0] * 3, device=cuda)
    assert_close(module.near_far_from_aabb(rays_o.cpu(), rays_d.cpu(), aabb, 0.05), arguments[6:])
    assert_close(march_train(module, (rays_o.cpu(), rays_d.cpu(), *rest)), march_train(module, arguments))
    assert module.packbits(torch.ones(8), 0, torch.zeros(1, dtype=torch.uint8, device=cuda)).tolist() == [255]
