"""Gradients by the rays, and the refusal of those that no function gives."""

import math

import pytest
import torch
from cuext_ray_marching import OccupancyGrid, composite, intersect_box, march, reference
from cuext_ray_marching.compat import stable_dreamfusion, torch_ngp
from ray_marching_scenes import as_torch_ngp, compat_scene, random_medium, random_rays, random_scene, with_gradients
from torch.autograd import forward_ad, grad
from torch.testing import assert_close

DIAGONAL = float(torch.tensor(3.0).sqrt() * 2)
FLAVORS = pytest.mark.parametrize("module", [torch_ngp, stable_dreamfusion], ids=["torch_ngp", "stable_dreamfusion"])
CLOSE = {"rtol": 1e-4, "atol": 1e-4, "check_device": False}


def learned(tensors):
    return [tensor.detach().requires_grad_() for tensor in tensors]


def cube(device):
    return torch.tensor([-1.0] * 3 + [1.0] * 3, device=device)


def from_reference(scene, **options):
    """Return positions, directions and the rays' gradients, from the CPU."""
    scene = [tensor.cpu() for tensor in scene]
    rays = learned(scene[:2])
    return with_gradients(reference.march(*rays, *scene[2:], **options)[:2], rays)


@pytest.mark.parametrize("options", [{}, {"dt_gamma": 1 / 16}, {"contract": True}, {"max_steps": 5}], ids=str)
@pytest.mark.parametrize("beyond", [0, 1], ids=["inside", "clamped"])
def test_ray_gradients_match_the_reference(device, options, beyond):
    scene, grid = random_scene(device, bound=2.0, cascades=2)
    scene[3] += beyond
    rays, options = learned(scene[:2]), {**grid, **options, "step_size": 0.05}
    samples = march(*rays, *scene[2:], **options)
    assert_close(samples, march(*scene, **options), rtol=0, atol=0)
    assert not samples.ts.requires_grad
    assert_close(with_gradients(samples[:2], rays), from_reference(scene, **options), **CLOSE)


@pytest.mark.parametrize("contract", [False, True])
def test_ray_gradients_agree_with_finite_differences(device, contract):
    """A full grid and fixed ends keep the samples' number. Some of them are clamped."""
    scene, grid = random_scene(device, count=6, bound=2.0, cascades=2, share=1.0)
    ends, shifts = (torch.zeros(6, device=device), torch.full((6,), 3.0, device=device)), torch.randn(2, 6, 3)

    def loss(rays):
        samples = march(*rays, *ends, scene[4], **grid, step_size=0.25, contract=contract)
        return (samples.positions.double().sin() * samples.directions).sum()

    rays, shifts = torch.stack(scene[:2]).requires_grad_(), shifts.to(device) * 1e-3
    want = (loss(rays + shifts) - loss(rays - shifts)).item() / 2
    assert (grad(loss(rays), rays)[0] * shifts).sum().item() == pytest.approx(want, rel=1e-2)


@pytest.mark.parametrize("wanted", [0, 1], ids=["origins", "directions"])
@pytest.mark.parametrize("perturb", [False, True])
def test_a_grids_samples_are_origin_plus_t_times_direction(device, wanted, perturb):
    """Also the first of each ray, which rounding may put outside the cube."""
    rays = [tensor.to(device).view(4, 25, 3) for tensor in random_rays(100)]
    leaf = rays[wanted].requires_grad_()
    samples = OccupancyGrid(1, 4, device=device).march(*rays, step_size=0.1, perturb=perturb)
    origins, directions = (tensor.view(-1, 3)[samples.ray_indices().long()] for tensor in rays)
    want = origins + directions * samples.ts[:, :1]
    assert_close(with_gradients([samples.positions], [leaf]), with_gradients([want], [leaf]), **CLOSE)


@FLAVORS
@pytest.mark.parametrize("perturb", [False, True])
def test_a_drop_ins_training_samples_have_the_references_gradients(device, module, perturb):
    scene, grid = random_scene(device)
    rays = learned(scene[:2])
    ends = module.near_far_from_aabb(*rays, cube(device), 0.05)
    options = (None, 5000, perturb, 128, False) if module is torch_ngp else (perturb,)
    torch.manual_seed(1)
    xyzs, dirs, _, table = module.march_rays_train(*compat_scene([*rays, *ends, scene[4]], grid), *options, 1 / 16, 64)
    torch.manual_seed(1)
    jitter, found = torch.rand(len(table), device=device).cpu() * perturb, int(table[:, -1].sum())
    want = from_reference(scene, **grid, step_size=DIAGONAL / 64, dt_gamma=1 / 16, max_steps=64, jitter=jitter)
    assert not any(each.any() for each in grad(xyzs[found:].sum() + dirs[found:].sum(), rays, retain_graph=True))
    assert_close(with_gradients([xyzs[:found], dirs[:found]], rays), want, **CLOSE)


@FLAVORS
def test_a_drop_ins_inference_samples_have_the_references_gradients(device, module):
    scene, grid = random_scene(device)
    rays, alive = learned(scene[:2]), torch.tensor([*range(40), -1, 3], dtype=torch.int32, device=device)
    padding = (128,) if module is torch_ngp else ()
    arguments = (*compat_scene([*rays, *scene[2:]], grid), *padding, False, 0, 64)
    xyzs, dirs, steps = module.march_rays(41, 3, alive, scene[2], *arguments)
    used = steps.any(1)
    assert not any(each.any() for each in grad(xyzs[~used].sum() + dirs[~used].sum(), rays, retain_graph=True))
    want = from_reference(scene, **grid, step_size=DIAGONAL / 64, max_steps=3)
    assert_close(with_gradients([xyzs[used], dirs[used]], rays), want, **CLOSE)


@pytest.mark.parametrize(("count", "capacity"), [(0, None), (0, 5), (40, 0), (40, 100), (40, 5000)])
def test_padding_and_rays_without_samples_add_nothing(device, count, capacity):
    scene, grid = random_scene(device, count)
    scene[0][:1], scene[1][1:2] = math.nan, math.inf
    rays = learned(scene[:2])
    samples = march(*rays, *scene[2:], **grid, step_size=0.02, capacity=capacity)
    assert_close(samples, march(*scene, **grid, step_size=0.02, capacity=capacity), rtol=0, atol=0)
    by_origin, by_direction = grad(samples.positions.sum(), rays)
    assert_close(by_origin, samples.rays[:, 1:].float().expand(-1, 3))
    assert by_direction.isfinite().all()


def test_second_order_and_forward_mode(device):
    scene, grid = random_scene(device, bound=2.0, cascades=2)
    options, results = {**grid, "step_size": 0.1, "contract": True}, []
    for function, tensors in ((march, scene), (reference.march, [tensor.cpu() for tensor in scene])):
        rays = learned(tensors[:2])
        first = grad(function(*rays, *tensors[2:], **options).positions.sin().sum(), rays, create_graph=True)
        with forward_ad.dual_level(), torch.no_grad():
            dual = forward_ad.make_dual(tensors[1], tensors[0])
            tangent = forward_ad.unpack_dual(function(tensors[0], dual, *tensors[2:], **options).positions).tangent
        results.append((*with_gradients(first, rays), tangent))
    assert_close(*results, rtol=1e-3, atol=1e-3, check_device=False)


def test_a_camera_is_found_again_from_its_picture(device):
    grid, rays_d = OccupancyGrid(1, 4, device=device), torch.randn(64, 3, device=device) * 0.15
    rays_d[:, 2] = 1

    def render(origin):
        samples = grid.march(origin.expand(64, 3), rays_d, step_size=0.05)
        sigmas = 10 * (-8 * samples.positions.square().sum(1)).exp()
        return composite(sigmas, samples.positions, samples.ts, samples.rays).color

    truth = torch.tensor([0, 0, -2.0], device=device)
    picture, origin = render(truth), (truth + truth.new_tensor([0.1, -0.1, 0.1])).requires_grad_()
    optimiser = torch.optim.Adam([origin], 0.02, betas=(0.8, 0.99))
    for _ in range(80):
        optimiser.zero_grad()
        (render(origin) - picture).square().mean().backward()
        optimiser.step()
    assert_close(origin.detach(), truth, rtol=0, atol=0.005)


def test_calls_that_ask_for_no_gradient_run_the_operator_alone(device):
    scene, grid = random_scene(device)

    def operators(tensors):
        with torch.autograd.profiler.profile(use_kineto=False) as profile:
            march(*tensors, **grid, step_size=0.1)
        return [event.name for event in profile.function_events if event.cpu_parent is None]

    with torch.no_grad():
        unrecorded = operators([*learned(scene[:2]), *scene[2:]])
    assert operators(scene) == unrecorded == ["cuext_ray_marching::march", "aten::select"]


def test_a_box_is_differentiable_by_the_rays(device):
    rays, results = learned(tensor.to(device) for tensor in random_rays(60)), []
    for function in (intersect_box, torch_ngp.near_far_from_aabb, reference.intersect_box):
        results.append(with_gradients(function(*rays, cube(device), 0.3), rays))
    assert_close(results[:2], results[2:] * 2, **CLOSE)
    assert_close(results[0][:2], intersect_box(rays[0].detach(), rays[1].detach(), cube(device), 0.3), rtol=0, atol=0)


def test_rays_along_an_axis_and_broken_ones_have_finite_box_gradients(device):
    origins = torch.tensor([[0, 0, -3], [0, 0, 0], [math.nan, 0, 0], [0, 5, -3]], device=device, requires_grad=True)
    directions = torch.tensor([[0, 0, 2.0], [0, 0, 0], [1, 1, 1], [0, 0, 1]], device=device, requires_grad=True)
    nears, fars = intersect_box(origins, directions, cube(device))
    assert_close((nears, fars), intersect_box(origins.detach(), directions.detach(), cube(device)), rtol=0, atol=0)
    got = [each.tolist() for each in grad(nears.sum() + fars.sum(), (origins, directions))]
    assert got == [[[0, 0, -1]] + [[0, 0, 0]] * 3, [[0, 0, -1.5]] + [[0, 0, 0]] * 3]


def test_sphere_angles_agree_with_finite_differences(device):
    rays = torch.stack(random_rays(20)).to(device)
    rays[:, :2] = rays.new_tensor([[[0, 0, 0], [20, 0, 0]], [[0, 1, 0], [0, 1, 0]]])  # to the pole, and a miss
    shifts = torch.randn_like(rays) * 1e-3
    (gradient,) = grad(torch_ngp.sph_from_ray(*rays.requires_grad_(), 8).sum(), rays)
    want = (torch_ngp.sph_from_ray(*(rays + shifts), 8) - torch_ngp.sph_from_ray(*(rays - shifts), 8)).sum(1) / 2
    assert_close((gradient * shifts).sum((0, 2))[2:], want[2:].detach(), rtol=1e-2, atol=2e-6)
    assert not gradient[:, :2].any()


@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize("name", ["nears", "fars", "jitter", "bound", "step_size", "dt_gamma"])
def test_marching_refuses_what_is_learned_apart_from_the_rays(device, name):
    scene, grid = random_scene(device)
    arguments = dict(zip(["rays_o", "rays_d", "nears", "fars", "density_bitfield"], learned(scene[:2]) + scene[2:]))
    arguments.update(grid, jitter=torch.zeros_like(scene[2]), step_size=0.1, dt_gamma=0.0)
    arguments[name] = arguments[name] + torch.zeros((), device=device, requires_grad=True)
    with pytest.raises(ValueError, match=f"^{name} requires a gradient"):
        march(**arguments)
    with torch.no_grad():
        assert march(**arguments).total > 0


def test_ends_that_follow_from_the_rays_count_as_fixed(device):
    scene, grid = random_scene(device)
    shift = torch.zeros(3, device=device, requires_grad=True)
    rays = scene[0] + shift, scene[1]
    nears, fars = intersect_box(*rays, cube(device), 0.05)
    want = grad(march(*rays, *scene[2:], **grid).positions.sum(), shift, retain_graph=True)
    samples = march(*rays, nears.clone() + shift.sum(), fars, scene[4], **grid)
    assert_close(grad(samples.positions.sum(), shift), want)
    assert not march(*scene[:2], nears, fars, scene[4], **grid).positions.requires_grad


def test_other_arguments_without_a_gradient_are_refused(device):
    rays, one = [tensor.to(device) for tensor in random_rays(3)], torch.ones((), requires_grad=True)
    sigmas, rgbs, ts, table = random_medium(device)
    deltas, named = as_torch_ngp(ts, table)
    calls = [
        ("aabb", lambda: intersect_box(*rays, cube(device).requires_grad_())),
        ("min_near", lambda: stable_dreamfusion.near_far_from_aabb(*rays, cube(device), one)),
        ("min_near", lambda: OccupancyGrid(1, 4, device=device).march(*rays, min_near=one)),
        ("radius", lambda: torch_ngp.sph_from_ray(*rays, one)),
        ("ts", lambda: stable_dreamfusion.composite_rays_train(sigmas, rgbs, ts.requires_grad_(), table)),
        ("deltas", lambda: torch_ngp.composite_rays_train(sigmas, rgbs, deltas.requires_grad_(), named)),
    ]
    for name, call in calls:
        with pytest.raises(ValueError, match=f"^{name} requires a gradient"):
            call()


@FLAVORS
def test_inference_compositing_renders_but_refuses_a_backward_pass(device, module):
    sigmas, rgbs, ts, _ = random_medium(device, (4, 4))

    def render():
        rays_t, *sums = (torch.zeros(shape, device=device) for shape in (2, 2, 2, (2, 3)))
        for _ in range(2):
            alive = torch.arange(2, dtype=torch.int32, device=device)
            module.composite_rays(2, 4, alive, rays_t, sigmas, rgbs, ts, *sums)
        return sums

    got = render()
    with torch.no_grad():
        assert_close(got, render(), rtol=0, atol=0)
    for result in got:
        with pytest.raises(NotImplementedError, match="use composite_rays_train"):
            (result.sum() + sigmas.sum()).backward()
