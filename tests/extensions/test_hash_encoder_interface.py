"""The module, the config, and the errors that bad arguments get."""

import copy
import dataclasses
import pickle
import subprocess
import sys

import pytest
import torch
from cuext_hash_encoder import GridConfig, HashEncoder, hash_encode

CONFIG = GridConfig(levels=2, base_resolution=3, max_resolution=20, log2_max_rows=8)
SHAPE = (64 + 256, 2)


def test_a_new_encoder(device):
    encoder = HashEncoder(CONFIG, device=device)
    assert list(encoder.state_dict()) == ["embeddings", "cuext_config"] and encoder.embeddings.shape == SHAPE
    assert 0.9e-4 < encoder.embeddings.abs().max() <= 1e-4
    assert encoder(torch.rand(5, 3, device=device)).shape == (5, encoder.output_dim) == (5, 4)


def test_the_default_table_has_the_published_size():
    assert HashEncoder(device="meta").embeddings.shape == (6_119_864, 2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["deepcopy", "pickle"])
def test_a_copy_encodes_alike(device, clone):
    encoder, inputs = HashEncoder(CONFIG, device=device), torch.rand(5, 3, device=device)
    assert torch.equal(clone(encoder)(inputs), encoder(inputs))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16], ids=str)
def test_inputs_are_read_as_float32(device, dtype):
    encoder, inputs = HashEncoder(CONFIG, device=device), torch.rand(5, 3, device=device, dtype=dtype)
    outputs = encoder(inputs.requires_grad_())
    assert torch.equal(outputs, encoder(inputs.float()))
    assert torch.autograd.grad(outputs.sum(), inputs)[0].dtype == dtype


def test_autocast_changes_nothing_by_default(device):
    encoder, inputs = HashEncoder(CONFIG, device=device), torch.rand(5, 3, device=device)
    with torch.autocast(device):
        outputs = encoder(inputs)
    torch.testing.assert_close(outputs, encoder(inputs), rtol=0, atol=0)


def test_autocast_is_followed_on_request(device, autocast_dtype):
    encoder, inputs = HashEncoder(CONFIG, device=device, autocast=True), torch.rand(5, 3, device=device)
    assert encoder(inputs).dtype == torch.float32
    with torch.autocast(device, autocast_dtype):
        outputs = encoder(inputs)
    torch.testing.assert_close(
        outputs, hash_encode(inputs, encoder.embeddings.to(autocast_dtype), CONFIG), rtol=0, atol=0
    )
    outputs.sum().backward()
    assert encoder.embeddings.grad.sum().item() == pytest.approx(5 * 4, rel=1e-6)


def test_a_pickle_from_before_layouts_and_autocast_loads():
    """Such a config holds its fields and a cached property, and such an encoder has no `autocast`."""
    encoder, inputs = HashEncoder(CONFIG), torch.rand(5, 3)
    want = encoder(inputs)
    state = {**dataclasses.asdict(CONFIG), "offsets": CONFIG.offsets}
    del state["layout"], state["pinned_resolutions"], encoder.autocast
    encoder.config = GridConfig.__new__(GridConfig)
    encoder.config.__setstate__(state)
    assert encoder.config == CONFIG and torch.equal(encoder(inputs), want)


def test_outputs_may_be_changed_in_place(device):
    encoder = HashEncoder(CONFIG, device=device)
    encoder(torch.rand(5, 3, device=device)).mul_(3).sum().backward()
    assert encoder.embeddings.grad.sum().item() == pytest.approx(5 * 4 * 3, rel=1e-5)


def test_the_package_needs_only_torch():
    script = (
        "import sys; sys.modules['numpy'] = None\n"
        "from cuext_hash_encoder.compat.torch_ngp import GridEncoder\n"
        "import torch; print(list(GridEncoder(num_levels=2)(torch.zeros(1, 3)).shape))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "[1, 4]\n", result.stderr


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("dims", 0, ValueError),
        ("dims", 6, ValueError),
        ("dims", 2.0, TypeError),
        ("levels", 129, ValueError),
        ("channels", 0, ValueError),
        ("base_resolution", 0, ValueError),
        ("max_resolution", 15, ValueError),
        ("max_resolution", 2**31 + 1, ValueError),
        ("log2_max_rows", 32, ValueError),
        ("indexing", "dense", ValueError),
        ("interpolation", 1, ValueError),
        ("align_corners", "no", ValueError),
        ("layout", "tcnn", ValueError),
        ("pinned_resolutions", (16, 32), ValueError),
    ],
)
def test_a_bad_config_names_the_field(name, value, error):
    with pytest.raises(error, match=f"^{name} "):
        GridConfig(**{name: value})


def test_the_finest_allowed_grid_works(device):
    config = GridConfig(max_resolution=2**31, log2_max_rows=8)
    inputs, embeddings = torch.tensor([[1, 0, 0.3]], device=device), torch.ones(config.embeddings_shape, device=device)
    torch.testing.assert_close(hash_encode(inputs, embeddings, config), torch.ones(1, 32, device=device))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("inputs", [[0.5, 0.5, 0.5]], TypeError),
        ("inputs", torch.zeros(4, 3, dtype=torch.int64), TypeError),
        ("inputs", torch.zeros(3, 2), ValueError),
        ("inputs", torch.zeros(()), ValueError),
        ("inputs", torch.zeros(4, 3).to_sparse(), ValueError),
        ("embeddings", None, TypeError),
        ("embeddings", torch.zeros(SHAPE, dtype=torch.int32), TypeError),
        ("embeddings", torch.zeros(SHAPE)[1:], ValueError),
        ("embeddings", torch.zeros(SHAPE).to_sparse(), ValueError),
        ("config", {"levels": 2}, TypeError),
        ("active_levels", 0, ValueError),
        ("active_levels", 3, ValueError),
        ("active_levels", 0.5, TypeError),
    ],
)
def test_a_bad_argument_is_named(device, name, value, error):
    arguments = {"inputs": torch.zeros(4, 3), "embeddings": torch.zeros(SHAPE), "config": CONFIG, name: value}
    arguments = {key: item.to(device) if torch.is_tensor(item) else item for key, item in arguments.items()}
    with pytest.raises(error, match=f"^{name} "):
        hash_encode(**arguments)


def test_an_unsupported_device_is_named():
    with pytest.raises(ValueError, match=r"^embeddings .* not meta"):
        HashEncoder(CONFIG, device="meta")(torch.zeros(4, 3))
