"""Marching through the package's own interface, and the occupancy grid."""

import math

import pytest
import torch
from cuext_ray_marching import OccupancyGrid, composite, intersect_box, march, reference
from ray_marching_scenes import random_rays, random_scene, soil_memory
from torch.testing import assert_close

NOTHING = torch.finfo(torch.float32).max
CUBE = [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0]


def assert_same(got, want):
    assert_close(got, want, rtol=0, atol=0, check_device=False)


def on_cpu(tensors):
    return [tensor.cpu() for tensor in tensors]


def test_the_box_test_matches_the_reference(device):
    rays_o, rays_d = (tensor.to(device) for tensor in random_rays(500))
    aabb = torch.tensor([-1, -0.5, -0.8, 0.7, 1, 0.4], device=device)
    nears, fars = intersect_box(rays_o, rays_d, aabb, 0.2)
    assert_close((nears, fars), reference.intersect_box(rays_o, rays_d, aabb, 0.2))
    assert 50 < (nears == NOTHING).sum() < 450


@pytest.mark.parametrize(
    ("origin", "direction", "want"),
    [
        ([0, 0, -3], [0, 0, 2], [1, 2]),
        ([1, 0, -3], [0, -0.0, 1], [2, 4]),  # along a face
        ([2, 0, -3], [0, 0, 1], [NOTHING, NOTHING]),
        ([0, 0, 3], [0, 0, 1], [0.2, -2]),  # the box is behind it
        ([0, 0, 0], [0, 0, 0], [0.2, math.inf]),
        ([5, 0, 0], [0, 0, 0], [NOTHING, NOTHING]),
        ([0, math.nan, 0], [0, 0, 1], [NOTHING, NOTHING]),
        ([0, 0, 0], [math.inf, 0, 1], [NOTHING, NOTHING]),
    ],
)
def test_the_box_test_on_special_rays(device, origin, direction, want):
    arguments = (torch.tensor(values, dtype=torch.float32, device=device) for values in ([origin], [direction], CUBE))
    assert torch.cat(intersect_box(*arguments, 0.2)).tolist() == pytest.approx(want)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({}, {"step_size": 0.011}),
        ({"resolution": 2, "share": 0.6}, {"step_size": 0.02}),
        ({"resolution": 64}, {"step_size": 0.07}),
        ({"share": 1.0}, {"step_size": 0.02, "max_steps": 37}),
        ({"bound": 0.6}, {"step_size": 0.01}),
        ({"bound": 3.0, "cascades": 3}, {"step_size": 0.04}),
        ({"bound": 4.0, "cascades": 3}, {"step_size": 0.01, "dt_gamma": 1 / 16}),  # the step chooses the cascade
        ({"bound": 2.0, "cascades": 2}, {"step_size": 0.03, "contract": True}),
    ],
    ids=str,
)
@pytest.mark.parametrize("jittered", [False, True])
def test_samples_match_the_reference(device, shape, options, jittered):
    scene, grid = random_scene(device, **shape)
    jitter = torch.rand(len(scene[0])) if jittered else None
    want = reference.march(*on_cpu(scene), **grid, **options, jitter=jitter)
    soil_memory(device)
    assert_same(march(*scene, **grid, **options, jitter=jitter.to(device) if jittered else None), want)
    assert want.total > 100


def test_a_ray_is_followed_outside_the_cube_and_behind_its_origin(device):
    (rays_o, rays_d, nears, _, bits), grid = random_scene(device)
    scene = rays_o, rays_d, torch.full_like(nears, -2), torch.full_like(nears, 3), bits
    assert_same(march(*scene, **grid, step_size=0.03), reference.march(*on_cpu(scene), **grid, step_size=0.03))


@pytest.mark.parametrize("seed", range(4))
def test_samples_are_packed_in_order_on_their_rays(device, seed):
    torch.manual_seed(seed)
    scene, grid = random_scene(device, count=5000, bound=2.0, cascades=2, share=0.1)
    rays_o, rays_d, nears, fars, _ = scene
    samples = march(*scene, **grid, step_size=0.05, dt_gamma=seed / 64)
    (offsets, counts), ids, (t, dt) = samples.rays.T, samples.ray_indices().long(), samples.ts.T
    assert_same(offsets.long(), counts.cumsum(0) - counts)
    assert_same(ids, torch.repeat_interleave(counts.long()))
    assert samples.total == len(t) > 5000
    assert_close(samples.positions, rays_o[ids] + t[:, None] * rays_d[ids])
    assert_same(samples.directions, rays_d[ids])
    assert ((nears[ids] <= t) & (t < fars[ids])).all()
    assert ((t + dt)[:-1] <= t[1:])[ids[:-1] == ids[1:]].all()


def test_results_do_not_depend_on_the_number_of_threads():
    scene, grid = random_scene("cpu", count=1000)
    results = []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(march(*scene, **grid, step_size=0.02))
    assert_same(*results)


@pytest.mark.parametrize("share", [0, 0.4, 1, 1.5])
def test_a_capacity_pads_or_cuts_and_reports_the_need(device, share):
    scene, grid = random_scene(device)
    whole = march(*scene, **grid, step_size=0.01)
    capacity = int(share * int(whole.total))
    soil_memory(device)
    samples = march(*scene, **grid, step_size=0.01, capacity=capacity)
    kept = min(capacity, int(whole.total))
    assert samples.total == whole.total
    for got, want in zip(samples[:3], whole[:3]):
        assert len(got) == capacity
        assert_same(got[:kept], want[:kept])
        assert not got[kept:].any()
    assert_same(samples.rays[:, 0], whole.rays[:, 0].clamp(max=capacity))
    assert_same(samples.rays.sum(1), whole.rays.sum(1).clamp(max=capacity))


def ball(points):
    return 30.0 * ((points - points.new_tensor([0.3, 0, -0.2])).norm(dim=1) < 0.5)


def test_a_new_grid_is_occupied_everywhere(device):
    grid = OccupancyGrid(3, 8, device=device)
    assert (grid.cascades, grid.occupied_fraction()) == (3, 1)
    samples = grid(torch.tensor([[0.0, 0, -5]], device=device), torch.tensor([[0.0, 0, 1]], device=device))
    assert float(samples.ts[:, 1].sum()) == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("bound", [1, 1.5])
def test_an_updated_grid_renders_the_same_from_fewer_samples(device, bound):
    grid = OccupancyGrid(bound, 16).to(device)
    rays = [tensor.to(device) for tensor in random_rays(200)]

    def render():
        samples = grid.march(*rays, step_size=0.02)
        return len(samples.ts), composite(ball(samples.positions), samples.positions, samples.ts, samples.rays).opacity

    all_samples, want = render()
    for _ in range(12):
        grid.update(ball, batch_size=3000)
    samples, got = render()
    assert samples < all_samples / 3
    assert (got - want).abs().mean() < 0.005 < want.mean() / 10


def test_densities_decay_until_their_cells_are_empty(device):
    grid = OccupancyGrid(1, 4, device=device)
    grid.update(lambda points: torch.where(points[:, 0] > 0, 1.0, 8.0))
    occupied = []
    for _ in range(3):
        grid.update(lambda points: torch.where(points[:, 0] > 0, math.nan, 8.0), decay=0.5, threshold=0.2)
        occupied.append(grid.occupied_fraction())
    assert occupied == [1, 1, 0.5]
    assert grid.density_grid.unique().tolist() == [0.125, 8]


def test_a_faint_scene_stays_occupied_and_negative_cells_do_not(device):
    grid = OccupancyGrid(1, 4, device=device)
    grid.update(lambda points: torch.full_like(points[:, :1], 1e-5))
    assert grid.occupied_fraction() == 1
    grid.density_grid[0, :16] = -1
    grid.update(lambda points: torch.ones_like(points[:, 0]))
    assert grid.density_bitfield.tolist() == [0] * 2 + [255] * 6


def test_a_fraction_of_the_cells_is_measured(device):
    grid = OccupancyGrid(2, 8, device=device)
    grid.update(lambda points: torch.ones_like(points[:, 0]), fraction=0.25)
    assert grid.density_grid.sum(1).tolist() == [128, 128]


def test_a_state_dict_restores_the_grid(device):
    grid, restored = OccupancyGrid(2, 8, device=device), OccupancyGrid(2, 8, device=device)
    grid.update(ball)
    assert list(grid.state_dict()) == ["density_grid", "density_bitfield"]
    restored.load_state_dict(grid.state_dict())
    rays = [tensor.to(device) for tensor in random_rays(20)]
    assert_same(restored.march(*rays), grid.march(*rays))


def test_a_grid_of_another_bound_is_refused():
    state, other = OccupancyGrid(1.5, 8).state_dict(), OccupancyGrid(2, 8)
    with pytest.raises(RuntimeError, match=r"saved by a grid of bound 1\.5, but this one has 2"):
        other.load_state_dict(state, strict=False)
    other.load_state_dict(dict(state))  # as torch-ngp's, which has no bound


def test_perturbing_delays_each_ray_by_less_than_a_step(device):
    grid = OccupancyGrid(1, 4, device=device)
    rays_o, rays_d = torch.zeros(100, 3, device=device), torch.ones(100, 3, device=device)
    starts = grid.march(rays_o, rays_d, perturb=True, step_size=0.1, max_steps=1).ts[:, 0]
    assert 0 <= starts.min() < 0.02 < 0.08 < starts.max() <= 0.1
