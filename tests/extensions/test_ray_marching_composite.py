"""Compositing and its gradients, in each layout."""

import math

import pytest
import torch
from cuext_ray_marching import composite, reference
from cuext_ray_marching.compat import stable_dreamfusion, torch_ngp
from ray_marching_scenes import as_torch_ngp, random_medium, soil_memory, with_gradients
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def with_gradients_of(sigmas, rgbs, *rest):
    return with_gradients(composite(sigmas, rgbs, *rest), (sigmas, rgbs))


def assert_matches_reference(sigmas, rgbs, ts, rays, threshold=1e-4):
    want = with_gradients(reference.composite(sigmas, rgbs, ts, rays, threshold), (sigmas, rgbs))
    soil_memory(sigmas.device)
    assert_close(with_gradients_of(sigmas, rgbs, ts, rays, threshold), want)


def test_a_uniform_medium_follows_beers_law(device):
    ts = torch.stack([torch.arange(100.0) / 100, torch.full((100,), 0.01)], 1).to(device)
    rays = torch.tensor([[0, 100]], dtype=torch.int32, device=device)
    result = composite(torch.full_like(ts[:, 0], 2), torch.full_like(ts, 0.5), ts, rays)
    opacity = 1 - math.exp(-2)
    assert result.opacity.item() == pytest.approx(opacity, abs=1e-5)
    assert result.color[0].tolist() == pytest.approx([opacity / 2] * 2, abs=1e-5)
    assert result.depth.item() == pytest.approx((1 - 3 * math.exp(-2)) / 2, abs=0.01)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 32, 45])
@pytest.mark.parametrize("threshold", [0, 0.05])
def test_results_and_gradients_match_the_reference(device, channels, threshold):
    assert_matches_reference(*random_medium(device, channels=channels), threshold)


@pytest.mark.parametrize("seed", range(2))
def test_rows_may_be_shuffled_and_leave_gaps(device, seed):
    torch.manual_seed(seed)
    sigmas, rgbs, ts, rays = random_medium(device, torch.randint(0, 40, (600,)), dtype=torch.float64, density=50)
    for table in (rays[torch.randperm(len(rays))[:550]], rays[1:], rays[:-1], torch.cat([rays[:520], rays[521:]])):
        assert_matches_reference(sigmas, rgbs, ts, table)


def test_torch_ngp_rows_name_their_rays(device):
    sigmas, rgbs, ts, rays = random_medium(device)
    deltas, rays = as_torch_ngp(ts, rays)
    rays[0, 0] = -1
    color, opacity, depth, _ = reference.composite_deltas(sigmas, rgbs, deltas, rays, 0.01)
    want = with_gradients((opacity, depth, color), (sigmas, rgbs))
    soil_memory(device)
    assert_close(with_gradients(torch_ngp.composite_rays_train(sigmas, rgbs, deltas, rays, 0.01), (sigmas, rgbs)), want)


@pytest.mark.parametrize("binarize", [False, True])
def test_stable_dreamfusion_matches_the_reference(device, binarize):
    sigmas, rgbs, ts, rays = random_medium(device, density=32)
    color, opacity, depth, weights = reference.composite(sigmas, rgbs, ts, rays, 1e-4, binarize)
    got = stable_dreamfusion.composite_rays_train(sigmas, rgbs, ts, rays, 1e-4, binarize)
    assert_close(with_gradients(got, (sigmas, rgbs)), with_gradients((weights, opacity, depth, color), (sigmas, rgbs)))
    assert (set(got[0].tolist()) == {0, 1}) == binarize


@pytest.mark.parametrize("flavor", ["own", "torch_ngp"])
def test_first_and_second_derivatives(device, flavor):
    sigmas, rgbs, ts, rays = random_medium(device, (4, 0, 7), channels=2, dtype=torch.float64, density=30)
    function = composite if flavor == "own" else torch_ngp.composite_rays_train
    layout = (ts, rays) if flavor == "own" else as_torch_ngp(ts, rays)

    def render(sigmas, rgbs):
        return tuple(function(sigmas, rgbs, *layout, 0.3))

    assert gradcheck(render, (sigmas, rgbs))
    assert gradgradcheck(render, (sigmas, rgbs), fast_mode=True)


def test_a_gradient_penalty_when_colours_come_from_densities(device):
    sigmas, _, ts, rays = random_medium(device, dtype=torch.float64)
    results = []
    for function in (composite, reference.composite):
        color = function(sigmas, sigmas.sin()[:, None], ts, rays).color
        (gradient,) = torch.autograd.grad(color.square().sum(), sigmas, create_graph=True)
        results.append((gradient, *torch.autograd.grad(gradient.square().sum(), sigmas)))
    assert_close(*results)


@pytest.mark.parametrize("output", ["color", "opacity", "depth", "weights"])
@pytest.mark.parametrize("wanted", [(0,), (1,), (0, 1)], ids=str)
@pytest.mark.parametrize("create_graph", [False, True])
def test_one_output_alone(device, output, wanted, create_graph):
    medium = random_medium(device, (3, 40))
    loss = getattr(reference.composite(*medium), output).square().sum() + 0 * medium[1].sum()
    want = torch.autograd.grad(loss, [medium[index] for index in wanted])
    medium = [tensor if index in wanted else tensor.detach() for index, tensor in enumerate(medium)]
    loss = getattr(composite(*medium), output).square().sum()
    assert_close(torch.autograd.grad(loss, [medium[index] for index in wanted], create_graph=create_graph), want)


def test_occluded_samples_keep_their_gradients_digits(device):
    sigmas, rgbs, ts, rays = random_medium(device, (150,), density=16)
    precise = sigmas.double()
    (want,) = torch.autograd.grad(reference.composite(precise, rgbs, ts, rays, 0).weights[-20:].sum(), precise)
    result = composite(sigmas, rgbs, ts, rays, 0)
    (got,) = torch.autograd.grad(result.weights[0] + result.weights[-20:].sum(), sigmas)
    assert want[1:100].abs().max() < 1e-8
    assert_close(got[1:100].double(), want[1:100], rtol=1e-3, atol=0)


def test_nothing_behind_the_end_of_a_ray_is_used(device):
    sigmas, rgbs, ts, rays = random_medium(device, (50, 50), channels=6)
    sigmas.detach()[10] = math.inf
    want = with_gradients_of(sigmas, rgbs, ts, rays)
    sigmas.detach()[11:50], rgbs.detach()[11:50] = math.nan, math.nan
    assert_close(with_gradients_of(sigmas, rgbs, ts, rays), want)
    assert want[1][0].item() == pytest.approx(1)


def test_a_nan_stays_in_its_ray(device):
    sigmas, rgbs, ts, rays = random_medium(device, (20, 20, 20))
    sigmas.detach()[25] = math.nan
    _, opacity, _, _, grad_sigmas, _ = with_gradients_of(sigmas, rgbs, ts, rays)
    assert opacity.isnan().tolist() == [False, True, False]
    assert grad_sigmas.view(3, 20).isnan().any(1).tolist() == [False, True, False]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_under_autocast_is_summed_in_float32(device, dtype):
    sigmas, rgbs, ts, rays = random_medium(device)
    sigmas, rgbs = sigmas.to(dtype), rgbs.to(dtype)
    want = with_gradients(composite(sigmas.float(), rgbs.float(), ts, rays), (sigmas, rgbs))
    with torch.autocast(device, dtype if device == "cuda" else torch.bfloat16):
        got = composite(sigmas, rgbs, ts, rays)
    assert_close(with_gradients(got, (sigmas, rgbs)), want, rtol=0, atol=0)


def test_results_may_be_changed_in_place(device):
    medium = random_medium(device)
    want = with_gradients([composite(*medium).color * 2], medium[:2])
    assert_close(with_gradients([composite(*medium).color.mul_(2)], medium[:2]), want)


def test_saved_inputs_are_checked_and_then_freed(device):
    sigmas, rgbs, ts, rays = random_medium(device, (3, 9))
    loss = composite(sigmas, rgbs, ts, rays).color.sum()
    first = torch.autograd.grad(loss, rgbs, retain_graph=True)
    assert_close(torch.autograd.grad(loss, rgbs), first)
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()
    loss = composite(sigmas, rgbs, ts, rays).color.sum()
    ts += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_activation_checkpointing_gives_the_same_gradients(device):
    sigmas, rgbs, ts, rays = random_medium(device, (3, 9))

    def render(sigmas, rgbs):
        return tuple(composite(sigmas.square(), rgbs, ts, rays))

    saving = checkpoint(render, sigmas, rgbs, use_reentrant=False)
    assert_close(*(with_gradients(outputs, [sigmas, rgbs]) for outputs in (saving, render(sigmas, rgbs))))


def test_forward_mode_is_refused_rather_than_dropped(device):
    sigmas, *rest = (tensor.detach() for tensor in random_medium(device, (3, 9)))
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        composite(forward_ad.make_dual(sigmas, torch.ones_like(sigmas)), *rest)
