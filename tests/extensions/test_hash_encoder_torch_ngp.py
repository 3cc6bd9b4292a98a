"""The drop-in for torch-ngp's gridencoder."""

import pytest
import torch
from cuext_hash_encoder import GridConfig, hash_encode, reference
from cuext_hash_encoder.compat.torch_ngp import GridEncoder, grid_encode
from torch.testing import assert_close

OPTIONS = {
    "plain": {},
    "2d": {"input_dim": 2},
    "5d": {"input_dim": 5},
    "3-channels": {"level_dim": 3},
    "tiled": {"gridtype": "tiled"},
    "aligned": {"align_corners": True},
    "smoothstep": {"interpolation": "smoothstep"},
}


def make(device, **options):
    encoder = GridEncoder(num_levels=4, base_resolution=4, desired_resolution=50, log2_hashmap_size=8, **options)
    torch.nn.init.normal_(encoder.embeddings)
    return encoder.to(device)


def config_of(encoder):
    shared = encoder.gridtype, encoder.interpolation, encoder.align_corners
    return GridConfig(encoder.input_dim, 4, encoder.level_dim, 4, 50, 8, *shared)


def test_attributes_and_checkpoint():
    encoder = GridEncoder(3, 16, 2, 2, 16, 19, 2048, "tiled", False, "smoothstep")
    expected = {
        "input_dim": 3,
        "num_levels": 16,
        "level_dim": 2,
        "per_level_scale": pytest.approx(128 ** (1 / 15)),
        "base_resolution": 16,
        "log2_hashmap_size": 19,
        "gridtype": "tiled",
        "gridtype_id": 1,
        "align_corners": False,
        "interpolation": "smoothstep",
        "interp_id": 1,
        "output_dim": 32,
        "n_params": 2 * 6_119_864,
        "max_params": 2**19,
    }
    assert {name: getattr(encoder, name) for name in expected} == expected
    saved = {name: (value.dtype, value.shape) for name, value in encoder.state_dict().items()}
    assert saved == {"embeddings": (torch.float32, (6_119_864, 2)), "offsets": (torch.int32, (17,))}
    assert encoder.offsets[:3].tolist() == [0, 4920, 18744]


def test_reset_parameters(device):
    encoder = make(device)
    encoder.reset_parameters()
    assert 0.9e-4 < encoder.embeddings.abs().max() <= 1e-4


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
@pytest.mark.parametrize("bound", [1, 2.5, torch.tensor(2.0)], ids=str)
def test_it_is_hash_encode_over_the_bound(device, options, bound):
    encoder = make(device, **options)
    inputs = torch.randn(3, 40, encoder.input_dim, device=device, requires_grad=True)
    got = encoder(inputs, bound=bound)
    want = hash_encode((inputs + bound) / (2 * bound), encoder.embeddings, config_of(encoder))
    assert torch.equal(got, want)
    assert_close(*(torch.autograd.grad(out.sum(), [inputs, encoder.embeddings]) for out in (got, want)))


def test_the_overflowing_stride_leaves_two_default_levels_unhashed(device):
    hashed, tiled = (GridEncoder(level_dim=1, gridtype=gridtype).to(device) for gridtype in ("hash", "tiled"))
    tiled.embeddings = hashed.embeddings
    inputs = torch.rand(20, 3, device=device)
    assert (hashed(inputs) == tiled(inputs)).all(0).nonzero().flatten().tolist() == [0, 1, 2, 12, 13]


@pytest.mark.parametrize("calc_grad_inputs", [(), (False,), (True,)], ids=str)
def test_grid_encode_differentiates_inputs_unless_told_not_to(device, calc_grad_inputs):
    encoder, inputs = make(device), torch.rand(9, 3, device=device, requires_grad=True)
    outputs = grid_encode(inputs, encoder.embeddings, encoder.offsets, encoder.per_level_scale, 4, *calc_grad_inputs)
    assert torch.equal(outputs, hash_encode(inputs, encoder.embeddings, config_of(encoder)))
    outputs.sum().backward()
    assert (inputs.grad is not None) == all(calc_grad_inputs)


def test_level_sizes_come_from_the_loaded_offsets(device):
    encoder, inputs = make(device), torch.rand(9, 3, device=device)
    encoder(inputs)  # Let it see the old offsets first.
    encoder.load_state_dict({**encoder.state_dict(), "offsets": torch.arange(5, dtype=torch.int32)})
    assert_close(encoder(inputs), encoder.embeddings[:4].flatten().expand(9, 8))


def test_an_encoder_made_in_inference_mode(device):
    with torch.inference_mode():
        encoder, inputs = make(device), torch.rand(9, 3, device=device)
        assert torch.equal(encoder(inputs), hash_encode((inputs + 1) / 2, encoder.embeddings, config_of(encoder)))


@pytest.mark.parametrize(("level_dim", "dtype"), [(1, torch.float32), (2, torch.float16)], ids=["odd", "even"])
def test_autocast_halves_a_table_with_even_channels(device, autocast_dtype, level_dim, dtype):
    encoder, inputs = make(device, level_dim=level_dim), torch.rand(9, 3, device=device, requires_grad=True)
    with torch.autocast(device, autocast_dtype):
        got = encoder(inputs)
    want = hash_encode((inputs + 1) / 2, encoder.embeddings.to(dtype), config_of(encoder))
    assert_close(got, want, rtol=0, atol=0)
    assert_close(*(torch.autograd.grad(out.sum(), inputs) for out in (got, want)))


def test_an_autocast_gradient_may_exceed_the_float16_range(device):
    encoder = make(device)
    with torch.autocast(device):
        outputs = encoder(torch.zeros(64, 3, device=device))
    outputs.backward(torch.full_like(outputs, 60_000))
    assert encoder.embeddings.grad.sum().item() == pytest.approx(60_000 * outputs.numel(), rel=1e-4)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_total_variation_matches_the_reference(device, options):
    encoder = make(device, **options)
    inputs = torch.randn(2, 400, encoder.input_dim, device=device)
    inputs[0, 0], inputs[0, 1], inputs[0, 2] = -2, 2, float("nan")
    encoder.embeddings.grad = torch.ones_like(encoder.embeddings)
    with torch.autocast(device):
        encoder.grad_total_variation(0.5, inputs, 2)
    added = reference.grad_total_variation((inputs + 2) / 4, encoder.embeddings.detach(), config_of(encoder), 0.5)
    assert_close(encoder.embeddings.grad, 1 + added, rtol=1e-4, atol=1e-4)


def test_total_variation_of_a_spike(device):
    encoder = GridEncoder(input_dim=2, num_levels=1, level_dim=1, base_resolution=4).to(device)
    spike = torch.zeros_like(encoder.embeddings)
    spike[2 + 2 * 5] = 1  # Vertex (2, 2) is the lower corner for the origin, and is 1 above its four neighbours.
    encoder.embeddings.data, encoder.embeddings.grad = spike, torch.zeros_like(spike)
    encoder.grad_total_variation(3, torch.zeros(1, 2, device=device))
    assert_close(encoder.embeddings.grad, spike * 3 / 4 * 4 / 4**0.5)


@pytest.mark.parametrize("count", [0, 300])
def test_total_variation_draws_its_own_points(device, count):
    encoder = make(device)
    encoder.embeddings.grad = torch.zeros_like(encoder.embeddings)
    torch.manual_seed(1)
    encoder.grad_total_variation(1, B=count)
    torch.manual_seed(1)
    points = torch.rand(count, 3, device=device)
    want = reference.grad_total_variation(points, encoder.embeddings.detach(), config_of(encoder), 1)
    assert_close(encoder.embeddings.grad, want, rtol=1e-4, atol=1e-4)


def test_total_variation_needs_a_gradient(device):
    with pytest.raises(ValueError, match=r"embeddings\.grad is None"):
        make(device).grad_total_variation()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("input_dim", 6),
        ("num_levels", 0),
        ("level_dim", 0),
        ("per_level_scale", 0),
        ("per_level_scale", 1e300),
        ("base_resolution", -1),
        ("log2_hashmap_size", 31),
        ("desired_resolution", float("nan")),
        ("desired_resolution", 2**32),
        ("gridtype", "dense"),
        ("interpolation", "cubic"),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        GridEncoder(**{name: value})


@pytest.mark.parametrize(("name", "width", "bound"), [("inputs", 2, 1), ("bound", 3, 0), ("bound", 3, float("nan"))])
def test_a_bad_argument_to_forward_is_named(device, name, width, bound):
    with pytest.raises(ValueError, match=f"^{name} "):
        make(device)(torch.zeros(6, width, device=device), bound)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("inputs", torch.zeros(4, 0), ValueError),
        ("inputs", torch.zeros(4, 6), ValueError),
        ("embeddings", torch.zeros(16), ValueError),
        ("embeddings", torch.zeros(16, 0), ValueError),
        ("offsets", [0, 8, 16], TypeError),
        ("offsets", torch.tensor([0.0, 8.0, 16.0]), TypeError),
        ("offsets", torch.tensor([[0, 8, 16]]), ValueError),
        ("offsets", torch.tensor([0]), ValueError),
        ("offsets", torch.arange(130), ValueError),
        ("offsets", torch.tensor([-8, 8, 16]), ValueError),
        ("offsets", torch.tensor([0, 8, 8]), ValueError),
        ("offsets", torch.tensor([0, 16, 8]), ValueError),
        ("offsets", torch.tensor([0, 8, 17]), ValueError),
        ("per_level_scale", -2, ValueError),
        ("per_level_scale", 1e30, ValueError),
        ("per_level_scale", None, TypeError),
        ("per_level_scale", torch.tensor(2.0, requires_grad=True), ValueError),
        ("base_resolution", torch.tensor(4.0, requires_grad=True), ValueError),
        ("base_resolution", 0, ValueError),
        ("gridtype", 2, ValueError),
        ("resolutions", [4], ValueError),
        ("resolutions", [4, 9], ValueError),
        ("interpolation", "linear", ValueError),
    ],
)
def test_a_bad_argument_to_grid_encode_is_named(device, name, value, error):
    tensors = {"inputs": torch.zeros(4, 3), "embeddings": torch.zeros(16, 2), "offsets": torch.tensor([0, 8, 16])}
    arguments = {**tensors, "per_level_scale": 2, "base_resolution": 4, name: value}
    arguments = {key: item.to(device) if torch.is_tensor(item) else item for key, item in arguments.items()}
    with pytest.raises(error, match=f"^{name} "):
        grid_encode(**arguments)
