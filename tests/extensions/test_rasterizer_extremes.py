"""Scenes and calls that crash other rasterizers, and bad arguments."""

import math

import pytest
import torch
from cuext_rasterizer import Camera, rasterize
from rasterizer_scenes import assert_matches_the_reference, assert_same, camera, gaussians, head_on, outcome
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

NAN, INF = math.nan, math.inf


def test_100000_gaussians_on_one_pixel(device):
    count = 100_000
    scene = gaussians(device, count, size=0, channels=1)
    scene["means"] = torch.tensor([0.0, 0, 1], device=device) * (
        1 + torch.randperm(count, device=device)[:, None] / count
    )
    scene["opacities"].fill_(0.005)
    got = outcome(rasterize, head_on(device), scene)
    blended = int(math.log(1e-4) / math.log(0.995))
    weights = torch.zeros(count, device=device)
    weights[scene["means"][:, 2].argsort()[:blended]] = 0.005 * 0.995 ** torch.arange(blended, device=device)
    want = weights @ scene["features"] + 0.995**blended * scene["background"]
    assert_close(got["color"][:, 8, 8], want, rtol=0, atol=1e-5)
    assert_close(got["grad_features"][:, 0], weights * math.cos(0.7 * (8 * 16 + 8)), rtol=1e-3, atol=0)


def test_a_pixel_finds_its_gaussian_behind_100000_on_its_neighbour(device):
    scene = gaussians(device, 100_001, size=0, channels=1)
    scene["means"][:] = torch.tensor([0.0, 0, 1])
    scene["means"][-1] = torch.tensor([0.1, 0, 2])
    scene["opacities"].fill_(0.005)
    got = outcome(rasterize, head_on(device), scene, contributors=2)
    assert got["contributor_ids"][:, 8, 9].tolist() == [100_000, -1]
    assert_close(got["grad_features"][-1].item(), 0.005 * math.cos(0.7 * (8 * 16 + 9)), rtol=1e-4, atol=0)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3, 2), (17, 1), (1, 33), (15, 31), (32, 16)])
def test_odd_sizes_and_more_gaussians_than_pixels(device, width, height):
    scene = gaussians(device, 600, size=0.1)
    scene["opacities"] *= 0.2
    assert_matches_the_reference(camera(device, width, height), scene, depth=True)


@pytest.mark.parametrize("case", ["none", "behind", "aside", "clear"])
def test_nothing_to_draw_gives_the_background(device, case):
    scene = gaussians(device, 0 if case == "none" else 9)
    scene["means"] += torch.tensor({"behind": (0, 0, -9), "aside": (90, 0, 0)}.get(case, (0, 0, 0)), device=device)
    scene["opacities"] *= case != "clear"
    got = outcome(rasterize, camera(device), scene, depth=True, contributors=1)
    assert torch.equal(got.pop("color"), scene["background"][:, None, None].expand(3, 29, 37))
    assert got.pop("grad_background").all() and (got.pop("contributor_ids") == -1).all()
    assert got.pop("radii").any() == (case == "clear")
    assert not any(tensor.any() for tensor in got.values())


@pytest.mark.parametrize("size", [30, 1e5])
def test_gaussians_that_fill_the_screen(device, size):
    scene = gaussians(device, 40, size=size)
    scene["scales"] += size
    scene["opacities"] *= 0.1
    got = outcome(rasterize, camera(device, 150, 100), scene)
    light = (1 - scene["opacities"] * (scene["opacities"] >= 1 / 255)).prod()
    assert_close(got["alpha"], (1 - light).expand(1, 100, 150), rtol=0, atol=2e-3)
    assert all(tensor.isfinite().all() for tensor in got.values())


def test_more_pairs_than_int32_holds_are_an_error(device):
    scene = gaussians(device, 2100, size=1, channels=1)
    scene["scales"] += 100
    scene["opacities"].fill_(0.5)
    with pytest.raises(ValueError, match=r"cover 2202009600 tiles .* scales"):
        rasterize(camera(device, 16384, 16384), **scene)
    assert_matches_the_reference(camera(device), gaussians(device))


def test_zero_scales_give_the_blur_alone(device):
    scene = gaussians(device)
    scene["scales"][:20], scene["scales"][20:40, 1:] = 0, 0
    assert_matches_the_reference(camera(device), scene)


@pytest.mark.parametrize("value", [NAN, INF, -INF])
@pytest.mark.parametrize("name", ["means", "opacities", "scales", "rotations", "covariances"])
def test_a_gaussian_that_is_not_finite_is_left_out(device, name, value):
    scene = gaussians(device, covariances=name == "covariances")
    rest = {key: tensor if key == "background" else tensor[10:] for key, tensor in scene.items()}
    scene[name].view(60, -1)[:10, 0] = value
    got, want = (outcome(rasterize, camera(device), each, antialiasing=True) for each in (scene, rest))
    for key in got.keys() - {"color", "alpha", "grad_background"}:
        assert not got[key][:10].any()
        got[key] = got[key][10:]
    assert_same(got, want)


def test_a_nan_colour_stays_in_its_gaussians_pixels(device):
    scene = gaussians(device, size=0.1)
    scene["means"][0], scene["opacities"][0], scene["shs"][0, 0, 1] = 0, 0.9, NAN
    got = rasterize(camera(device), **scene, contributors=60)
    assert torch.equal(got.color[1].isnan(), (got.contributor_ids == 0).any(0))
    assert got.color[1].isnan().any() and got.color[::2].isfinite().all()


def test_a_nan_from_upstream_reaches_only_the_gaussians_of_its_pixel(device):
    scene = gaussians(device, size=0.15, channels=3)
    features = scene["features"].requires_grad_()
    got = rasterize(camera(device), **scene, contributors=60)
    upstream = (got.alpha / got.alpha).detach().repeat(3, 1, 1)  # NaN where nothing is drawn
    row, column = divmod(int(got.alpha.argmax()), 37)
    upstream[:, row, column] = NAN
    spoilt = torch.autograd.grad(got.color, features, upstream)[0].isnan().any(1).nonzero().flatten()
    assert set(spoilt.tolist()) == set(got.contributor_ids[:, row, column].tolist()) - {-1}


def test_a_covariance_that_is_not_positive_on_the_screen_is_left_out(device):
    scene = gaussians(device, covariances=True)
    scene["covariances"][:30] = torch.randn_like(scene["covariances"][:30]) * 0.02
    scene["means"][:2] = 0
    scene["covariances"][:2] = torch.tensor([[1, 0, 0, -0.5, 0, 1], [-1, 0, 0, -1, 0, -1]])
    assert not assert_matches_the_reference(camera(device), scene)["radii"][:2].any()


@pytest.mark.parametrize("length", [1e-25, 1e25])
def test_quaternions_whose_squares_leave_float32(device, length):
    scene = gaussians(device)
    scene["rotations"] *= length
    assert_matches_the_reference(camera(device), scene)


@pytest.mark.parametrize("layout", ["strided", "unaligned"])
def test_views(device, layout):
    def view_of(tensor):
        if layout == "strided":
            return torch.stack([tensor, tensor * NAN], -1)[..., 0]
        return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)

    scene, view = gaussians(device), camera(device)
    other = Camera(*map(view_of, view[:3]), *view[3:]), {name: view_of(tensor) for name, tensor in scene.items()}
    assert_same(outcome(rasterize, *other), outcome(rasterize, view, scene))


def test_two_forwards_before_one_backward_and_results_changed_in_place(device):
    scene, views = gaussians(device), (camera(device), camera(device, 20, 50))
    means = scene["means"].requires_grad_()
    want = sum(torch.autograd.grad(2 * rasterize(view, **scene).color.sum(), means)[0] for view in views)
    results = [rasterize(view, **scene) for view in views]
    for result in results:
        result.radii.zero_(), result.alpha.zero_(), result.color.mul_(2)
    got = torch.autograd.grad(sum(result.color.sum() for result in results), means)[0]
    assert_same({"means": got}, {"means": want})


def test_a_retained_graph_and_a_checkpoint_give_the_same_gradient(device):
    scene, view = gaussians(device), camera(device)
    means = scene.pop("means").requires_grad_()

    def loss_of(points):
        return rasterize(view, points, **scene).color.square().sum()

    loss = loss_of(means)
    want = {"means": torch.autograd.grad(loss, means, retain_graph=True)[0]}
    for again in (loss, checkpoint(loss_of, means, use_reentrant=False)):
        assert_same({"means": torch.autograd.grad(again, means)[0]}, want)
    with pytest.raises(RuntimeError, match="a second time"):
        loss.backward()


def test_half_precision_is_read_as_float32(device):
    scene = gaussians(device, dtype=torch.float16)
    got = outcome(rasterize, camera(device), scene)
    assert (got["color"].dtype, got["grad_shs"].dtype) == (torch.float32, torch.float16)
    assert_same(got, outcome(rasterize, camera(device), {name: each.float() for name, each in scene.items()}), 1e-3)


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("means", lambda value: value[:, :2], ValueError),
        ("means", lambda value: value.long(), TypeError),
        ("means", lambda value: None, TypeError),
        ("opacities", lambda value: value[1:], ValueError),
        ("opacities", lambda value: value.tolist(), TypeError),
        ("scales", lambda value: value.T, ValueError),
        ("scales", lambda value: None, ValueError),
        ("rotations", lambda value: value[:, :3], ValueError),
        ("rotations", lambda value: value.to_sparse(), (ValueError, NotImplementedError)),
        ("shs", lambda value: value[:, :15], ValueError),
        ("shs", lambda value: value.transpose(1, 2), ValueError),
        ("shs", lambda value: None, ValueError),
        ("background", lambda value: value[:2], ValueError),
        ("means2d", lambda value: value[1:], ValueError),
        ("sh_degree", lambda value: 4, ValueError),
        ("scale_modifier", lambda value: NAN, ValueError),
        ("contributors", lambda value: -1, ValueError),
    ],
)
def test_a_bad_argument_is_named(device, name, change, error):
    arguments = {**gaussians(device), "sh_degree": 3}
    with pytest.raises(error, match=name):
        rasterize(camera(device), **{**arguments, name: change(arguments.get(name))})


def test_a_bad_camera_is_named():
    with pytest.raises(ValueError, match="world_to_camera"):
        Camera.from_intrinsics(torch.zeros(4, 4), 8, 8, 10)
    with pytest.raises(ValueError, match="up must not"):
        Camera.look_at((0, 0, 0), (0, 1, 0), (0, 2, 0), 8, 8)
    with pytest.raises(ValueError, match="width"):
        rasterize(camera(width=2**20), **gaussians())
    with pytest.raises(TypeError, match="position must be a tensor"):
        rasterize(camera()._replace(position=(0, 0, 0)), **gaussians())


def test_harmonics_beyond_the_third_degree_are_not_dropped_in_silence():
    scene = gaussians(harmonics=25)
    with pytest.warns(UserWarning, match="degree 4"):
        got = rasterize(camera(), **scene)
    assert torch.equal(got.color, rasterize(camera(), **scene, sh_degree=3).color)
