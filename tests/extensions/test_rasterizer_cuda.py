"""What only a GPU has."""

import pytest
import torch
from cuext_rasterizer import rasterize
from rasterizer_scenes import assert_same, camera, gaussians, outcome


def test_a_large_scene_is_as_on_the_cpu(cuda):
    """Rounding tips a few alphas over their threshold, so it compares the arrays as wholes."""
    scene = gaussians(count=30_000, size=0.03)
    scene["scales"][:20] *= 30
    want = outcome(rasterize, camera("cpu", 501, 333), scene, depth=True)
    got = outcome(rasterize, camera(cuda, 501, 333), {name: each.to(cuda) for name, each in scene.items()}, depth=True)
    for name, expected in want.items():
        assert (got[name].cpu() - expected).float().norm() < 2e-3 * expected.float().norm(), name


def test_almost_as_many_pairs_as_int32_holds(cuda, require_free_memory):
    require_free_memory(47)
    scene = gaussians(cuda, 2047, size=0, channels=1)  # Each covers all 2^20 tiles.
    scene["scales"] += 1e3
    scene["opacities"].fill_(0.5)
    scene["features"].requires_grad_()
    corners = [rasterize(camera(cuda, side, side), **scene).color[0, -1, -1] for side in (16384, 16)]
    got, want = ({"color": each.detach(), "by": torch.autograd.grad(each, scene["features"])[0]} for each in corners)
    assert_same(got, want)
    del corners
    torch.cuda.empty_cache()


def test_work_is_ordered_on_a_side_stream(cuda):
    scene, view = gaussians(cuda), camera(cuda)
    want, late = outcome(rasterize, view, scene), {name: torch.zeros_like(each) for name, each in scene.items()}
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        for name, each in scene.items():
            late[name].copy_(each)
        got = outcome(rasterize, view, late)
    torch.cuda.synchronize()
    assert_same(got, want)


def test_tensors_on_different_devices_are_named(cuda):
    with pytest.raises(ValueError, match="view is on cpu"):
        rasterize(camera(), **gaussians(cuda))


def test_float64_is_for_the_cpu(cuda):
    with pytest.raises(TypeError, match="float64"):
        rasterize(camera(cuda), **gaussians(cuda, dtype=torch.float64))


def test_deterministic_mode_is_told_of_the_atomics(cuda, deterministic):
    with pytest.raises(RuntimeError, match="cuext_rasterizer's backward"):
        outcome(rasterize, camera(cuda), gaussians(cuda))


def test_a_gpu_that_is_not_the_current_one(two_gpus):
    scene = gaussians()
    got = outcome(rasterize, camera("cuda:1"), {name: each.to("cuda:1") for name, each in scene.items()})
    assert_same(got, outcome(rasterize, camera(), scene))
