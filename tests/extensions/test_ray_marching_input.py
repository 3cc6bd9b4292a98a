"""Odd input works, and bad input raises an error that names the argument."""

import math

import pytest
import torch
from cuext_ray_marching import OccupancyGrid, composite, intersect_box, march
from cuext_ray_marching.compat import stable_dreamfusion, torch_ngp
from ray_marching_scenes import as_torch_ngp, compat_scene, random_medium, random_scene, soil_memory, with_gradients
from torch.testing import assert_close

MAX_INT = 2**31 - 1
SPECIAL = [0.0, -0.0, 1.0, -1.0, 1e-42, 3e38, -3e38, math.inf, -math.inf, math.nan]


def strided(tensor):
    return torch.stack([tensor, tensor], -1)[..., 1]


def misaligned(tensor):
    return torch.cat([tensor.flatten()[:1], tensor.flatten()])[1:].view(tensor.shape)


@pytest.mark.parametrize("view", [strided, misaligned])
def test_views(device, view):
    scene, grid = random_scene(device)
    assert_close(march(*map(view, scene), **grid), march(*scene, **grid), rtol=0, atol=0)
    medium = random_medium(device)
    got, want = (with_gradients(composite(*tensors), medium[:2]) for tensors in (map(view, medium), medium))
    assert_close(got, want, rtol=0, atol=0)


def inference_arguments(device, alive=(0, 1, 2, 3)):
    sigmas, rgbs, ts, _ = random_medium(device, (2 * len(alive),))
    arguments = {"n_alive": len(alive), "n_step": 2, "rays_alive": torch.tensor(alive, dtype=torch.int32).to(device)}
    shapes = {"rays_t": 4, "weights_sum": 4, "depth": 4, "image": (4, 3)}
    sums = {name: torch.zeros(shape, device=device) for name, shape in shapes.items()}
    return {**arguments, **sums, "sigmas": sigmas.detach(), "rgbs": rgbs.detach(), "ts": ts}


def test_inference_updates_strided_tensors_in_place(device):
    plain = inference_arguments(device)
    views = {name: strided(value) if torch.is_tensor(value) else value for name, value in plain.items()}
    for arguments in (plain, views):
        stable_dreamfusion.composite_rays(**arguments)
    assert_close(views, plain)
    assert plain["image"].all()


def test_an_update_in_place_is_seen_by_autograd(device):
    arguments = inference_arguments(device)
    loss = (arguments["depth"] * torch.ones(4, device=device, requires_grad=True)).sum()
    stable_dreamfusion.composite_rays(**arguments)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(("count", "share"), [(0, 1.0), (5, 0.0)], ids=["no rays", "no samples"])
def test_empty_batches(device, count, share):
    scene, grid = random_scene(device, count, share=share)
    samples = march(*scene, **grid)
    assert (samples.total, samples.ray_indices().shape, samples.rays.tolist()) == (0, (0,), [[0, 0]] * count)
    sigmas, rgbs, _, _ = random_medium(device, ())
    results = with_gradients(composite(sigmas, rgbs, samples.ts, samples.rays), (sigmas, rgbs))
    assert [list(result.shape) for result in results] == [[count, 3], [count], [count], [0], [0], [0, 3]]
    assert not any(result.any() for result in results)
    loss = composite(sigmas, rgbs, samples.ts, samples.rays).color.sum()
    assert torch.autograd.grad(loss, sigmas, create_graph=True)[0].shape == (0,)
    assert march(*scene, **grid, capacity=3).ts.tolist() == [[0, 0]] * 3


def test_empty_input_to_the_other_functions(device):
    nothing, arguments = torch.zeros(0, 3, device=device), compat_scene(*random_scene(device))
    assert torch_ngp.sph_from_ray(nothing, nothing, 1).shape == (0, 2)
    assert torch_ngp.morton3D_invert(torch_ngp.morton3D(nothing)).shape == (0, 3)
    assert torch_ngp.packbits(nothing, 0).shape == (0,)
    assert torch_ngp.march_rays(0, 4, nothing.int(), arguments[6], *arguments)[0].shape == (0, 3)
    assert stable_dreamfusion.composite_rays(**inference_arguments(device, ())) == ()
    sigmas, rgbs, ts, rays = random_medium(device)
    assert not any(result.any() for result in with_gradients(composite(sigmas, rgbs, ts, rays[:0]), (sigmas, rgbs)))


@pytest.mark.parametrize("dt_gamma", [0, 0.05])
def test_special_values_end_and_spoil_no_other_ray(device, dt_gamma):
    scene, grid = random_scene(device, 600)
    options = {**grid, "step_size": 0.02, "dt_gamma": dt_gamma, "max_steps": 100, "jitter": torch.rand(600).to(device)}
    want = march(*scene, **options)
    for tensor in (*scene[:4], options["jitter"]):
        values = torch.tensor(SPECIAL)[torch.randint(len(SPECIAL), tensor[100:].shape)].to(device)
        tensor[100:] = torch.where(torch.rand(values.shape).to(device) < 0.2, values, tensor[100:])
    got, clean = march(*scene, **options), int(want.rays[100, 0])
    assert_close((got.rays[:100], got.ts[:clean]), (want.rays[:100], want.ts[:clean]), rtol=0, atol=0)
    assert got.positions.abs().max() <= 1
    assert got.ts.isfinite().all()
    assert got.directions.isfinite().all()


def test_an_infinite_far_ends_at_the_cube(device):
    (rays_o, rays_d, nears, fars, bits), grid = random_scene(device)
    got = march(rays_o, rays_d, nears, torch.full_like(fars, math.inf), bits, **grid)
    assert_close(got, march(rays_o, rays_d, nears, fars, bits, **grid), rtol=0, atol=0)


@pytest.fixture
def warned(capfd, recwarn):
    """Return whether rays have been reported as cut short. An operator's warning may go straight to stderr."""
    torch.set_warn_always(True)
    yield lambda: "some rays lack samples" in capfd.readouterr().err + str([each.message for each in recwarn])
    torch.set_warn_always(False)


def test_rays_that_cannot_advance_get_no_samples(device, warned):
    scene, grid = random_scene(device, share=1.0)
    assert march(*scene, **grid, step_size=1e-12).total == 0
    assert warned()
    still = torch.zeros(2, 3, device=device)
    assert OccupancyGrid(1, 4, device=device).march(still, still).total == 0


@pytest.mark.parametrize(("count", "ray"), [(3, 1), (9000, 5), (9000, 8999), (50_000, 20_000)])
def test_one_ray_from_too_far_away_is_reported(device, warned, count, ray):
    grid, rays_o = OccupancyGrid(1, 4, device=device), torch.tensor([0, 0, -2.0], device=device).repeat(count, 1)
    rays_d = torch.tensor([0, 0, 1.0], device=device).expand(count, 3)
    rays_o[0, 0] = 3  # A miss is no loss.
    assert grid.march(rays_o, rays_d, step_size=0.5).total == 4 * (count - 1) and not warned()
    rays_o[ray, 2] = -(2.0**22)
    counts = grid.march(rays_o, rays_d, step_size=0.5).rays[:, 1]
    assert warned() and counts[ray] == 2 and counts.sum() == 4 * (count - 2) + 2


def test_steps_that_grow_reach_beyond_the_first_steps_horizon(device):
    rays_o, rays_d = torch.zeros(1, 3, device=device), torch.eye(3, device=device)[:1]
    samples = OccupancyGrid(2**16, 4, device=device).march(rays_o, rays_d, step_size=1e-3, dt_gamma=1 / 16)
    assert samples.ts[-1].sum() >= 2**16


@pytest.mark.parametrize("row", [[-1, 5], [0, -1], [25, 6], [MAX_INT, MAX_INT], [-MAX_INT - 1, MAX_INT]], ids=str)
def test_a_row_outside_the_samples_is_empty(device, row):
    sigmas, rgbs, ts, rays = random_medium(device, (10, 10, 10))
    emptied = rays.clone()
    rays[1], emptied[1] = rays.new_tensor(row), 0
    want = with_gradients(composite(sigmas, rgbs, ts, emptied), (sigmas, rgbs))
    soil_memory(device)
    assert_close(with_gradients(composite(sigmas, rgbs, ts, rays), (sigmas, rgbs)), want)
    assert stable_dreamfusion.flatten_rays(rays, 30).tolist() == [0] * 20 + [2] * 10


@pytest.mark.parametrize("ray", [-1, 4, MAX_INT, -MAX_INT - 1])
def test_an_index_that_names_no_ray_is_ignored(device, ray):
    arguments = inference_arguments(device, (ray, 2))
    scene = compat_scene(*random_scene(device, 4, share=1.0))
    soil_memory(device)
    assert not any(part.any() for part in torch_ngp.march_rays(1, 3, arguments["rays_alive"], scene[6], *scene))
    stable_dreamfusion.composite_rays(**arguments)
    assert arguments["rays_alive"].tolist() == [-1, 2]
    assert (arguments["weights_sum"] > 0).tolist() == [False, False, True, False]

    sigmas, rgbs, ts, rays = random_medium(device, (5, 5))
    deltas, rays = as_torch_ngp(ts, rays)
    rays[:, 0] = rays.new_tensor([ray, 0])
    assert (torch_ngp.composite_rays_train(sigmas, rgbs, deltas, rays)[0] > 0).tolist() == [True, False]


def shorter(tensor):
    return tensor[:-1]


def narrower(tensor):
    return tensor[:, :-1]


def assert_refused(function, arguments, name, change, error):
    with pytest.raises(error, match=rf"^{name} "):
        function(**{**arguments, name: change(arguments[name]) if callable(change) else change})


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("rays_o", narrower, ValueError),
        ("rays_o", torch.Tensor.long, TypeError),
        ("rays_o", torch.Tensor.to_sparse, ValueError),
        ("rays_d", shorter, ValueError),
        ("rays_d", torch.Tensor.t, ValueError),
        ("nears", shorter, ValueError),
        ("fars", shorter, ValueError),
        ("density_bitfield", shorter, ValueError),
        ("density_bitfield", torch.Tensor.float, TypeError),
        ("jitter", shorter, ValueError),
        ("bound", 0, ValueError),
        ("bound", 1e300, ValueError),
        ("cascades", 33, ValueError),
        ("resolution", 12, ValueError),
        ("resolution", 16.0, TypeError),
        ("step_size", math.nan, ValueError),
        ("step_size", 1e-60, ValueError),
        ("dt_gamma", -1, ValueError),
        ("dt_gamma", math.inf, ValueError),
        ("max_steps", 0, ValueError),
        ("capacity", -1, ValueError),
        ("capacity", 2**31, ValueError),
    ],
)
def test_march_refuses(device, name, change, error):
    scene, grid = random_scene(device, 4)
    tensors = dict(zip(("rays_o", "rays_d", "nears", "fars", "density_bitfield", "jitter"), (*scene, scene[2])))
    assert_refused(march, {**tensors, **grid}, name, change, error)


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("sigmas", torch.Tensor.long, TypeError),
        ("rgbs", shorter, ValueError),
        ("rgbs", lambda rgbs: rgbs[:, :0], ValueError),
        ("rgbs", lambda rgbs: rgbs[:, 0], ValueError),
        ("ts", shorter, ValueError),
        ("ts", narrower, ValueError),
        ("ts", torch.Tensor.requires_grad_, ValueError),
        ("ts", None, TypeError),
        ("rays", narrower, ValueError),
        ("rays", torch.Tensor.long, TypeError),
        ("T_thresh", math.nan, ValueError),
    ],
)
def test_composite_refuses(device, name, change, error):
    assert_refused(composite, dict(zip(("sigmas", "rgbs", "ts", "rays"), random_medium(device))), name, change, error)


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("n_alive", -1, ValueError),
        ("n_step", 0, ValueError),
        ("rays_alive", shorter, ValueError),
        ("rays_alive", torch.Tensor.long, TypeError),
        ("sigmas", shorter, ValueError),
        ("weights_sum", shorter, ValueError),
        ("depth", torch.Tensor.half, TypeError),
        ("image", narrower, ValueError),
    ],
)
def test_inference_refuses(device, name, change, error):
    assert_refused(stable_dreamfusion.composite_rays, inference_arguments(device), name, change, error)


def test_other_refusals(device):
    rays_o, rays_d, bound, bits, _, _, nears, fars = scene = compat_scene(*random_scene(device))
    sigmas, rgbs, ts, rays = random_medium(device)
    grid = OccupancyGrid(1, 4, device=device)
    calls = {
        "aabb": lambda: intersect_box(rays_o, rays_d, nears),
        "radius": lambda: torch_ngp.sph_from_ray(rays_o, rays_d, -1),
        "coords": lambda: torch_ngp.morton3D(ts),
        "grid": lambda: torch_ngp.packbits(nears[:7], 0),
        "bitfield": lambda: torch_ngp.packbits(nears, 0, bits[:4]),
        "H": lambda: torch_ngp.march_rays_train(rays_o, rays_d, bound, bits, 1, 12, nears, fars),
        "C": lambda: torch_ngp.march_rays_train(rays_o, rays_d, bound, bits, 0, 16, nears, fars),
        "step_counter": lambda: torch_ngp.march_rays_train(*scene, rays[0, :1]),
        "rays_t": lambda: torch_ngp.march_rays(1, 1, rays[0], nears[1:], *scene),
        "n_alive": lambda: torch_ngp.march_rays(-1, 1, rays[0], nears, *scene, -1, True),
        "deltas": lambda: torch_ngp.composite_rays_train(sigmas, rgbs, ts[1:], rays),
        "rays": lambda: torch_ngp.composite_rays_train(sigmas, rgbs, ts, rays),
        "M": lambda: stable_dreamfusion.flatten_rays(rays, -1),
        "density": lambda: grid.update(lambda points: points),
        "decay": lambda: grid.update(torch.sin, decay=2),
        "resolution": lambda: OccupancyGrid(1, 100),
    }
    for name, call in calls.items():
        with pytest.raises(ValueError, match=f"^{name} "):
            call()
