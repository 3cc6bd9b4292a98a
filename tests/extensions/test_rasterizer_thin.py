"""Splats that are far longer than wide: float32 against float64, from the same inputs."""

import math

import pytest
import torch
from cuext_rasterizer import Camera, rasterize, reference
from rasterizer_scenes import assert_same

WIDTH, HEIGHT, FOCAL, DEPTH = 640, 400, 701.3, 5.0
# Those near an axis are where the shear is largest, and where it vanishes.
ANGLES = [0, 1e-3, 0.02, math.pi / 4, math.pi / 2 - 1e-3, math.pi / 2, *(0.11 + 0.307 * step for step in range(10))]
TILT = torch.linalg.matrix_exp(torch.tensor([[0, -0.5, 0.3], [0.5, 0, -0.8], [-0.3, 0.8, 0]], dtype=torch.float64))


def quaternion_of(matrix):
    w = (1 + matrix.trace()).sqrt() / 2
    return torch.cat([w[None], (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]] / (4 * w)])


def thin_splat(sigmas, angle, pixel=(331.7, 190.2), covariances=False):
    """Return a camera that is turned and moved, and one Gaussian with those sigmas in pixels, in float32."""
    pose = torch.eye(4, dtype=torch.float64)
    pose[:3, :3], pose[:3, 3] = TILT, torch.tensor([0.3, -1.1, 2])
    ray = torch.tensor([(pixel[0] - WIDTH / 2) / FOCAL, (pixel[1] - HEIGHT / 2) / FOCAL, 1], dtype=torch.float64)
    # The first axis is at the angle on the screen, and the third lies along the ray.
    first = torch.tensor([math.cos(angle), math.sin(angle), 0], dtype=torch.float64)
    second = torch.nn.functional.normalize(torch.linalg.cross(ray, first), dim=0)
    third = ray / ray.norm()
    axes = TILT.T @ torch.stack([torch.linalg.cross(second, third), second, third], 1)
    scales = torch.tensor(sigmas, dtype=torch.float64) * DEPTH / FOCAL
    scene = {"means": (ray * DEPTH - pose[:3, 3]) @ TILT, "opacities": torch.tensor(0.7), "features": torch.ones(1)}
    if covariances:
        scene["covariances"] = (axes * scales**2 @ axes.T).flatten()[[0, 1, 2, 4, 5, 8]]
    else:
        scene.update(scales=scales, rotations=quaternion_of(axes))
    view = Camera.from_intrinsics(pose.float(), WIDTH, HEIGHT, FOCAL)
    return view, {name: tensor[None].float() for name, tensor in scene.items()}


def outcome(view, scene, device, dtype, function=rasterize, **options):
    """Return the image and the gradients of a smooth loss, those of the scales by their logarithms."""
    inputs = {name: tensor.to(device, dtype, copy=True).requires_grad_() for name, tensor in scene.items()}
    matrices = {name: getattr(view, name).to(device, dtype, copy=True).requires_grad_() for name in view._fields[:2]}
    color = function(view.to(device)._replace(**matrices), **inputs, **options).color
    upstream = 1 + (torch.arange(WIDTH) / 41).cos() * (0.4 + torch.arange(HEIGHT) / 29).sin()[:, None]
    color.backward(upstream.to(color)[None])
    results = {name: tensor.grad for name, tensor in {**inputs, **matrices}.items()}
    if "scales" in scene:
        results["scales"] = results["scales"] * inputs["scales"]
    return {name: tensor.detach().cpu().double() for name, tensor in {**results, "color": color}.items()}


def errors(device, view, scene, **options):
    got = outcome(view, scene, device, torch.float32, **options)
    want = outcome(view, scene, "cpu", torch.float64, **options)
    return {name: float((got[name] - want[name]).norm() / want[name].norm()) for name in want}


def assert_accurate_at_every_angle(device, sigmas, antialiasing=False, **placement):
    for angle in ANGLES:
        found = errors(device, *thin_splat(sigmas, angle, **placement), antialiasing=antialiasing)
        assert found.pop("color") < 1e-4, angle
        assert all(error < 1e-2 for error in found.values()), (angle, found)


@pytest.mark.parametrize("antialiasing", [False, True])
@pytest.mark.parametrize("length", [30, 100, 300])
def test_a_needle(device, length, antialiasing):
    assert_accurate_at_every_angle(device, (length, 0.2, 0.2), antialiasing)


@pytest.mark.parametrize("pixel", [(7.3, 391.9), (633.1, 12.4)], ids=str)
def test_a_needle_in_a_corner(device, pixel):
    assert_accurate_at_every_angle(device, (300, 0.2, 0.2), True, pixel=pixel)


def test_a_needle_whose_centre_is_off_the_screen(device):
    view, scene = thin_splat((300, 0.2, 0.2), 0.5, pixel=(-60.5, -25.2))
    assert max(errors(device, view, scene).values()) < 1e-2


@pytest.mark.parametrize("sigmas", [(300, 0.2, 300), (3, 0.2, 300)], ids=["disc on edge", "blade end on"])
def test_a_gaussian_that_is_long_along_the_ray(device, sigmas):
    assert_accurate_at_every_angle(device, sigmas, True)


@pytest.mark.parametrize("antialiasing", [False, True])
def test_a_needle_given_by_its_covariance(device, antialiasing):
    assert_accurate_at_every_angle(device, (300, 0.2, 0.2), antialiasing, covariances=True)


@pytest.mark.parametrize("angle", [1e-3, 0.7, math.pi / 2])
def test_float64_has_the_values_of_the_reference(angle):
    view, scene = thin_splat((300, 0.2, 0.2), angle)
    got, want = (
        outcome(view, scene, "cpu", torch.float64, each, antialiasing=True) for each in (rasterize, reference.rasterize)
    )
    assert_same(got, want, 1e-5)


def test_the_reference_keeps_a_needle_in_float32():
    view, scene = thin_splat((300, 0.2, 0.2), 0.7)
    assert max(errors("cpu", view, scene, function=reference.rasterize).values()) < 1e-4
