"""Images and gradients, against closed forms, the reference and finite differences."""

import math

import pytest
import torch
from cuext_rasterizer import Camera, rasterize
from rasterizer_scenes import IMAGES, assert_matches_the_reference, assert_same, camera, gaussians, head_on, outcome
from torch.autograd import gradcheck
from torch.testing import assert_close

EVERYTHING = {"depth": True, "inverse_depth": True}


@pytest.mark.parametrize("antialiasing", [False, True])
def test_one_round_gaussian_has_its_closed_form(device, antialiasing):
    def tensor(*values):
        return torch.tensor([values], dtype=torch.float32, device=device)

    shape = {"scales": tensor(0.2, 0.2, 0.2), "rotations": tensor(1, 2, 3, 4), "antialiasing": antialiasing}
    got = rasterize(head_on(device), tensor(0, 0, 2), tensor(0.8), features=tensor(3), **shape, **EVERYTHING)
    peak = 0.8 * 4 / 4.3 if antialiasing else 0.8  # Its sigma is 2 pixels.
    alpha = peak * (-((torch.arange(16, device=device) - 8.0) ** 2) / (2 * 4.3)).exp()
    alpha *= alpha >= 1 / 255
    assert_close([image[0, 8] for image in got[:4]], [3 * alpha, alpha, 2 * alpha, alpha / 2])
    assert got.radii.tolist() == [math.ceil(3 * math.sqrt(4.3 + math.sqrt(0.1)))]


@pytest.mark.parametrize("degree", range(4))
@pytest.mark.parametrize("spare", [0, 1, 8])
def test_harmonics_of_each_degree(device, degree, spare):
    scene = gaussians(device, harmonics=(degree + 1) ** 2 + spare)
    assert_matches_the_reference(camera(device), scene, sh_degree=degree if spare else None)


@pytest.mark.parametrize("channels", [1, 3, 4, 5, 8, 19])
@pytest.mark.parametrize("extras", [{}, {"depth": True}, {"inverse_depth": True}, EVERYTHING], ids=str)
def test_any_number_of_channels(device, channels, extras):
    assert_matches_the_reference(camera(device), gaussians(device, channels=channels), **extras)


@pytest.mark.parametrize("covariances", [False, True])
@pytest.mark.parametrize("antialiasing", [False, True])
def test_shapes_and_their_options(device, covariances, antialiasing):
    scene = gaussians(device, covariances=covariances)
    assert_matches_the_reference(camera(device), scene, antialiasing=antialiasing, scale_modifier=0.7, **EVERYTHING)


@pytest.mark.parametrize("image", IMAGES)
def test_a_loss_on_one_image_alone(device, image):
    assert_matches_the_reference(camera(device), gaussians(device), images=[image], **EVERYTHING)


def hard_to_cull(seed, **options):
    """Needles, faint and opaque Gaussians, and a camera among them."""
    torch.manual_seed(seed)
    width, height = torch.randint(1, 120, (2,)).tolist()
    view = Camera.look_at(torch.randn(3) * 2, torch.randn(3) / 3, torch.randn(3), width, height, 30 + 5 * seed)
    scene = gaussians(count=80, **options)
    scene["scales"] = (scene["scales"] / 0.3) ** 4
    scene["opacities"] = (scene["opacities"] * 1.3).clamp(max=1) ** 3
    return view, scene


@pytest.mark.parametrize("seed", range(12))
def test_culling_leaves_the_image_as_it_is(seed):
    """The reference tries every pixel of a square."""
    assert_matches_the_reference(*hard_to_cull(seed, dtype=torch.float64), 1e-7, antialiasing=seed % 2)


@pytest.mark.parametrize("seed", range(12))
def test_culling_within_a_tile_loses_no_pixel_in_either_pass(device, seed):
    """The contributors are listed with no such culling."""
    view, scene = hard_to_cull(seed, device=device, channels=1)
    del scene["background"]
    features = scene["features"].requires_grad_()
    got = rasterize(view.to(device), **scene, contributors=80)
    listed = (features[got.contributor_ids.long(), 0] * got.contributor_weights).sum(0, keepdim=True)
    assert_close(got.color, listed, rtol=0, atol=1e-5)
    upstream = torch.randn_like(listed)
    gradients = [torch.autograd.grad(image, features, upstream)[0] for image in (got.color, listed)]
    assert_close(*gradients, rtol=1e-4, atol=1e-4)
    exact = rasterize(view, **{name: tensor.detach().cpu().double() for name, tensor in scene.items()})
    assert_close(got.alpha.cpu().double(), exact.alpha, rtol=0, atol=5e-3)  # One alpha may tip over 1 / 255.


def test_opaque_pixels_end_early_and_capped_alphas_have_no_gradient(device):
    scene = gaussians(device, 150, size=0.8)
    scene["opacities"].fill_(1.2)
    got = assert_matches_the_reference(camera(device), scene, **EVERYTHING)
    assert 1 - 2e-4 < got["alpha"].max() < 1 - 0.99e-4


def test_a_principal_point_off_the_image_gives_a_crop(device):
    scene, pose = gaussians(device, size=0.1), camera(device).view.T
    whole = Camera.from_intrinsics(pose, 96, 64, 40, 50)
    crop = Camera.from_intrinsics(pose, 32, 32, 40, 50, cx=48 - 64, cy=32 - 16)
    scene["means"][:, 0] += 1
    want = rasterize(whole, **scene).color[:, 16:48, 64:]
    assert want.std((1, 2)).min() > 0.01
    assert_close(rasterize(crop, **scene).color, want, rtol=0, atol=1e-2)


@pytest.mark.parametrize("options", [{"harmonics": 16}, {"channels": 2, "covariances": True}], ids=str)
@pytest.mark.parametrize("antialiasing", [False, True])
def test_gradcheck(options, antialiasing):
    scene = gaussians(count=5, size=0.9, dtype=torch.float64, **options)
    del scene["means2d"]
    scene["means"][0] = torch.tensor([2.5, 0, 0])  # beyond the Jacobian's clamp
    view = camera(width=7, height=6)

    def render(*tensors):
        more = {"scale_modifier": 1.2, "antialiasing": antialiasing, **EVERYTHING}
        return rasterize(view, **dict(zip(scene, tensors)), **more)[:4]

    assert gradcheck(render, [tensor.requires_grad_() for tensor in scene.values()])


@pytest.mark.parametrize("count", [1, 4, 70])
def test_contributors(device, count):
    scene = gaussians(device, channels=2)
    del scene["background"]
    got = assert_matches_the_reference(camera(device), scene, contributors=count)
    ids, weights = got["contributor_ids"].long(), got["contributor_weights"]
    assert torch.equal(ids < 0, weights == 0)
    if count > len(scene["means"]):
        assert_close((scene["features"][ids] * weights[..., None]).sum(0).permute(2, 0, 1), got["color"])


def test_equal_depths_are_blended_in_the_order_of_their_indices(device):
    scene = gaussians(device, 300, size=0.05)
    scene["means"], scene["opacities"] = scene["means"] * 0, scene["opacities"] * 0 + 0.01
    scene["means"][:, 2] = 2
    assert rasterize(head_on(device), **scene, contributors=300).contributor_ids[:, 8, 8].tolist() == list(range(300))


def test_results_do_not_depend_on_the_number_of_threads():
    scene, results = gaussians(count=9000, size=0.1), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(outcome(rasterize, camera(width=90, height=70), scene))
    assert_same(*results, tolerance=0)


def test_second_order_is_refused_rather_than_dropped(device):
    scene = gaussians(device)
    means = scene["means"].requires_grad_()
    (gradient,) = torch.autograd.grad(rasterize(camera(device), **scene).color.sum(), means, create_graph=True)
    with pytest.raises(NotImplementedError, match="second-order"):
        (gradient.square().sum() + means.sum()).backward()


def test_torch_compile_takes_a_training_step_round_it(device):
    if not torch._dynamo.is_dynamo_supported():
        pytest.skip("this torch can't compile on this Python")
    scene, view = gaussians(device), camera(device)
    logs = scene.pop("scales").log().requires_grad_()

    def step():
        color = rasterize(view, scales=logs.exp(), **scene).color
        return {"color": color.detach(), "gradient": torch.autograd.grad(color.square().sum(), logs)[0]}

    assert_same(torch.compile(step, backend="aot_eager")(), step())
