"""The camera's gradients."""

import itertools
import math

import pytest
import torch
from cuext_rasterizer import Camera, rasterize, reference
from rasterizer_scenes import assert_same, camera, gaussians
from torch.autograd import forward_ad, gradcheck
from torch.utils._python_dispatch import TorchDispatchMode

EVERYTHING = {"depth": True, "inverse_depth": True}
FIELDS = ("view", "projection", "position", "fx", "fy", "max_slope_x", "max_slope_y")


def scene_past_the_clamp(device="cpu", **options):
    """Two large Gaussians lie beyond the Jacobian's clamp, on opposite sides."""
    scene = gaussians(device, **options)
    scene["means"][:2] = torch.tensor([[3.0, 2, 0], [-3, -2.2, 0.2]])
    scene["opacities"][:2] = 0.6
    if "scales" in scene:
        scene["scales"][:2] += 0.7
    else:
        scene["covariances"][:2] += torch.tensor([0.5, 0, 0, 0.5, 0, 0.5], device=device)
    return scene


def loss_of(result):
    images = [image for image in result[:4] if image is not None]
    return sum((image.flatten() * (torch.arange(image.numel()) * 0.01).cos().to(image)).sum() for image in images)


def camera_gradients(function, view, scene, fields=FIELDS, **options):
    learned = {name: torch.as_tensor(getattr(view, name)).clone().requires_grad_() for name in fields}
    loss_of(function(view._replace(**learned), **scene, **options)).backward()
    return {name: torch.zeros_like(each) if each.grad is None else each.grad for name, each in learned.items()}


@pytest.mark.parametrize("options", [{}, {"channels": 5, "covariances": True}], ids=str)
@pytest.mark.parametrize("antialiasing", [False, True])
def test_every_field_has_the_gradient_of_the_reference(device, options, antialiasing):
    scene, more = scene_past_the_clamp(device, count=300, **options), {"antialiasing": antialiasing, **EVERYTHING}
    scene["opacities"][2:] *= 0.2
    got, want = (camera_gradients(each, camera(device), scene, **more) for each in (rasterize, reference.rasterize))
    assert all(want[name].any() for name in FIELDS if name != "position" or "shs" in scene)
    assert_same(got, want)


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_alone(device, name):
    scene = scene_past_the_clamp(device)
    want = camera_gradients(rasterize, camera(device), scene)[name]
    assert_same(camera_gradients(rasterize, camera(device), scene, [name]), {name: want})


def test_gradcheck_of_a_pose_its_intrinsics_and_the_scale_modifier():
    scene = scene_past_the_clamp(count=6, size=0.9, dtype=torch.float64)

    def render(pose, lens, modifier):
        view = Camera.from_intrinsics(pose, 7, 6, *lens)
        return rasterize(view, **scene, scale_modifier=modifier, antialiasing=True, **EVERYTHING)[:4]

    inputs = camera().view.T, torch.tensor([7.5, 8, 3.2, 3.4]), torch.tensor(1.1)
    assert gradcheck(render, [each.double().requires_grad_() for each in inputs])


def test_look_at_passes_gradients_on():
    values = torch.tensor([0.4, -0.3, -3, 0.1, 0.2, 0, 0.1, -1, 0, 45], dtype=torch.float64, requires_grad=True)

    def fields(given):
        view = Camera.look_at(given[:3], (given[3], given[4], given[5]), given[6:9], 9, 8, given[9])
        return torch.cat([torch.as_tensor(getattr(view, name)).double().flatten() for name in FIELDS])

    assert gradcheck(fields, [values], eps=1e-3, atol=1e-3)  # Its matrices are float32.


def test_moving_the_camera_is_moving_many_gaussians_the_other_way(device):
    """There are enough for each row of the gradient to have several turns."""
    scene, pose = gaussians(device, 600_000, size=0.004, harmonics=4), camera(device).view.T
    scene["means"][:, :2] *= 4
    scene["opacities"] *= 0.1
    shift, means = torch.zeros(3, device=device, requires_grad=True), scene["means"].requires_grad_()
    moved = torch.cat([pose[:, :3], pose[:, 3:] - pose[:, :3] @ shift[:, None]], 1)
    loss_of(rasterize(Camera.from_intrinsics(moved, 64, 48, 50), **scene, depth=True)).backward()
    assert_same({"shift": shift.grad}, {"shift": -means.grad.double().sum(0)}, 1e-3)


def test_a_pose_is_recovered(device):
    scene, truth = gaussians(device, size=0.4), camera(device).view.T
    twist = torch.tensor([0.03, -0.04, 0.05, 0.1, -0.08, 0.1], device=device, requires_grad=True)

    def render(values):
        x, y, z, *shift = values
        zero = values.new_zeros(())
        rows = [zero, -z, y, shift[0], z, zero, -x, shift[1], -y, x, zero, shift[2], *[zero] * 4]
        pose = torch.linalg.matrix_exp(torch.stack(rows).view(4, 4)) @ truth
        return rasterize(Camera.from_intrinsics(pose, 37, 29, 35), **scene).color

    photo, optimizer = render(torch.zeros_like(twist)), torch.optim.Adam([twist], 0.01)
    for _ in range(150):
        optimizer.zero_grad()
        (render(twist) - photo).square().sum().backward()
        optimizer.step()
    assert twist.abs().max() < 0.01


def test_gaussians_that_are_left_out_add_nothing(device):
    scene = gaussians(device)
    rest = {name: tensor if name == "background" else tensor[3:] for name, tensor in scene.items()}
    scene["means"][0], scene["scales"][1], scene["means"][2] = math.nan, math.inf, camera(device).position
    assert_same(*(camera_gradients(rasterize, camera(device), each) for each in (scene, rest)))
    assert not any(each.any() for each in camera_gradients(rasterize, camera(device), gaussians(device, 0)).values())


def test_the_gradient_does_not_depend_on_the_number_of_threads():
    scene, results = gaussians(count=2000, size=0.1), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        results.append(camera_gradients(rasterize, camera(), scene))
    assert_same(*results, tolerance=0)


@pytest.mark.parametrize("learned", ["means", "view"])
def test_only_the_gradients_that_are_asked_for_are_computed(device, learned):
    scene, view, called = gaussians(device), camera(device), set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            called.add(function.overloadpacket.__name__)
            return function(*arguments, **(options or {}))

    (scene["means"] if learned == "means" else view.view).requires_grad_()
    loss = rasterize(view, **scene).color.sum()
    with Recorder():
        loss.backward()
    assert called & {"project_backward", "camera_backward"} == {
        "project_backward" if learned == "means" else "camera_backward"
    }


@pytest.mark.parametrize("name", ["view", "fx"])
def test_second_order_is_refused_rather_than_dropped(device, name):
    view = camera(device)
    learned = torch.as_tensor(getattr(view, name)).requires_grad_()
    loss = rasterize(view._replace(**{name: learned}), **gaussians(device)).color.sum()
    (gradient,) = torch.autograd.grad(loss, learned, create_graph=True)
    with pytest.raises(NotImplementedError, match="second-order"):
        (gradient.square().sum() + learned.sum()).backward()


def test_a_camera_that_is_learned_renders_without_gradients_too():
    scene, focal = gaussians(), torch.tensor(30.0, requires_grad=True)
    view = Camera.from_intrinsics(camera().view.T, 37, 29, focal)
    with torch.no_grad():
        got = rasterize(view, **scene).color
    assert torch.equal(got, rasterize(Camera.from_intrinsics(camera().view.T, 37, 29, 30), **scene).color)


@pytest.mark.parametrize("name", ["view", "fx"])
def test_forward_mode_is_refused_rather_than_dropped(name):
    view = camera()
    value = torch.as_tensor(getattr(view, name))
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        rasterize(view._replace(**{name: forward_ad.make_dual(value, torch.ones_like(value))}), **gaussians())


@pytest.mark.parametrize(("name", "columns"), [("view", (0, 1, 2)), ("projection", (0, 1, 3))])
def test_a_camera_that_has_become_nan_is_an_error_and_not_an_empty_image(device, name, columns):
    for row, column in itertools.product(range(4), columns):
        view = camera(device)
        getattr(view, name)[row, column] = math.nan
        with pytest.raises(ValueError, match=f"{name} must be finite"):
            rasterize(view, **gaussians(device))


def test_the_near_plane_refuses_to_be_learned():
    near = torch.tensor(0.1, requires_grad=True)
    with pytest.raises(ValueError, match="near requires a gradient"):
        Camera.from_intrinsics(torch.eye(4), 8, 8, 10, near=near)
    with pytest.raises(ValueError, match="near requires a gradient"):
        rasterize(camera()._replace(near=near), **gaussians())
