"""The operators' registrations, and torch.compile."""

import pytest
import torch
from cuext_ray_marching import OccupancyGrid, composite
from cuext_ray_marching.compat import stable_dreamfusion, torch_ngp
from ray_marching_scenes import compat_scene, random_medium, random_rays, random_scene, with_gradients
from torch.testing import assert_close

pytestmark = pytest.mark.skipif(not hasattr(torch.library, "register_fake"), reason="needs torch 2.4")


def compiled(function, device, **options):
    """Inductor takes long on a CPU, and adds nothing there that these operators could get wrong."""
    return torch.compile(function, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager", **options)


@pytest.fixture(autouse=True)
def _data_dependent_shapes():
    import torch._dynamo

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        yield


def test_schemas_and_fake_kernels_agree_with_the_kernels(device):
    (rays_o, rays_d, nears, fars, bits), _ = random_scene(device, 8)
    sigmas, rgbs, ts, rays = (tensor.detach() for tensor in random_medium(device, (3, 0, 9)))
    alive = torch.arange(4, dtype=torch.int32, device=device)
    scene = (rays_o, rays_d, nears, fars, bits, None, 1.0, 1, 16, False, 0.05, 0.2, 0.0)
    sums = [torch.zeros(shape, device=device) for shape in (8, 8, 8, (8, 3))]
    calls = [
        ("intersect_box", rays_o, rays_d, rays_o[:2], 0.1),
        ("intersect_sphere", rays_o, rays_d, 9.0),
        ("encode_morton", alive[:3]),
        ("decode_morton", alive),
        ("pack_bits", rays_o, 0.0, bits.clone()),
        ("march", *scene, 0, 0, 64, 0, 50),
        ("march", *scene, 2, 16, 64, 0, None),
        ("march_alive", *scene, 2, 4, 4, 3, alive),
        ("composite", sigmas.half(), rgbs, ts, 1e-4, False, 0, rays),
        ("composite", sigmas.double(), rgbs, ts, 1e-4, False, 2, torch.cat([alive[:3, None], rays], 1)),
        ("composite", sigmas.clone().requires_grad_(), rgbs, ts, 1e-4, False, 1, rays),
        ("composite_backward", sigmas, rgbs, ts, 1e-4, False, 0, rays, sigmas, None, None, rgbs[:3], True),
        ("composite_alive", sigmas, rgbs, ts, 1e-2, False, 1, 4, 3, alive.clone(), *sums),
        ("label_samples", rays, 12),
    ]
    checks = ("test_schema", "test_autograd_registration", "test_faketensor")
    for name, *arguments in calls:
        operator = getattr(torch.ops.cuext_ray_marching, name).default
        assert set(torch.library.opcheck(operator, tuple(arguments), test_utils=checks).values()) == {"SUCCESS"}


@pytest.mark.parametrize("capacity", [None, 3000])
def test_a_training_step_compiles(device, capacity):
    grid, scale = OccupancyGrid(1, 4, device=device), torch.rand(3, device=device, requires_grad=True)

    def render(rays_o, rays_d):
        samples = grid.march(rays_o, rays_d, step_size=0.05, capacity=capacity)
        rgbs = (samples.positions * scale).cos()
        return tuple(composite(rgbs[:, 0] + rgbs[:, 1], rgbs, samples.ts, samples.rays))

    function = compiled(render, device)
    for count in (20, 30) if capacity else (20,):  # The second makes the number of rays symbolic.
        rays = [tensor.to(device) for tensor in random_rays(count)]
        assert_close(*(with_gradients(run(*rays), [scale]) for run in (function, render)), rtol=1e-4, atol=1e-4)


def test_torch_ngp_training_compiles(device):
    scene, scale = compat_scene(*random_scene(device)), torch.rand(3, device=device, requires_grad=True)

    def render(counter):
        xyzs, _, deltas, rays = torch_ngp.march_rays_train(*scene, counter, 100, False, 128, False, 0, 64)
        rgbs = (xyzs * scale).cos()
        return torch_ngp.composite_rays_train(rgbs[:, 0] + 1, rgbs.double(), deltas, rays)

    counters = [torch.zeros(2, dtype=torch.int32, device=device) for _ in range(2)]
    got = with_gradients(compiled(render, device)(counters[0]), [scale])
    assert_close((got, counters[0]), (with_gradients(render(counters[1]), [scale]), counters[1]), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("interface", ["own", "torch_ngp"])
def test_gradients_by_the_rays_compile(device, interface):
    grid, rays = OccupancyGrid(1, 4, device=device), [tensor.to(device).requires_grad_() for tensor in random_rays(20)]

    def sample(rays_o, rays_d):
        if interface == "own":
            return grid.march(rays_o, rays_d, step_size=0.05, capacity=900)[:2]
        ends = torch_ngp.near_far_from_aabb(rays_o, rays_d, grid.aabb)
        return torch_ngp.march_rays_train(rays_o, rays_d, 1, grid.density_bitfield, 1, 4, *ends, max_steps=64)[:2]

    got, want = (with_gradients(run(*rays), rays) for run in (compiled(sample, device), sample))
    assert_close(got, want, rtol=1e-4, atol=1e-4)


def test_second_derivatives_survive_tracing(device):
    sigmas, *rest = random_medium(device, (3, 9))

    def opacity(sigmas):
        return composite(sigmas, *rest).opacity

    results = []
    for function in (torch.compile(opacity, fullgraph=True, backend="eager"), opacity):
        (gradient,) = torch.autograd.grad(function(sigmas).sum(), sigmas, create_graph=True)
        results.append(torch.autograd.grad(gradient.sum(), sigmas)[0])
    assert_close(*results)
    assert results[0].all()


def test_an_inference_step_compiles(device):
    scene = compat_scene(*random_scene(device))

    def step(alive, rays_t, *sums):
        state = (alive.shape[0], 4, alive, rays_t)
        xyzs, dirs, ts = stable_dreamfusion.march_rays(*state, *scene)
        stable_dreamfusion.composite_rays(*state, 50 * xyzs.abs().sum(1), dirs, ts, *sums)

    states = []
    for function in (compiled(step, device, dynamic=True), step):
        sums = [torch.zeros(shape, device=device) for shape in (40, 40, (40, 3))]
        states.append((torch.arange(30, dtype=torch.int32, device=device), scene[6].clone(), *sums))
        function(*states[-1])
    assert_close(*states)
    assert states[0][2].any()
