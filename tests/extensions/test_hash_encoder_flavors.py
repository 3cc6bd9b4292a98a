"""What the drop-ins for stable-dreamfusion and dreamfields add to torch-ngp's, and checkpoints between the three."""

import io
import itertools

import pytest
import torch
from cuext_hash_encoder import GridConfig, HashEncoder, hash_encode, reference, trained_on
from cuext_hash_encoder.compat import dreamfields, stable_dreamfusion, torch_ngp
from torch.testing import assert_close

ENCODERS = {
    "torch_ngp": torch_ngp.GridEncoder,
    "stable_dreamfusion": stable_dreamfusion.GridEncoder,
    "dreamfields": dreamfields.HashEncoder,
}
SIZES = {"num_levels": 4, "base_resolution": 4, "desired_resolution": 50, "log2_hashmap_size": 8}


def make(kind, device="cpu", **options):
    encoder = kind(**{**SIZES, **options})
    torch.nn.init.normal_(encoder.embeddings)
    return encoder.to(device)


def config(layout, **options):
    return GridConfig(levels=4, base_resolution=4, max_resolution=50, log2_max_rows=8, layout=layout, **options)


@pytest.mark.parametrize(
    ("layout", "first", "rows"),
    [("torch_ngp", 4920, 6_119_864), ("stable_dreamfusion", 4096, 6_098_120), ("dreamfields", 4913, 6_119_857)],
)
def test_tables_have_the_published_sizes(layout, first, rows):
    encoder = ENCODERS[layout](desired_resolution=2048)
    assert (encoder.offsets[1], encoder.embeddings.shape, encoder.n_params) == (first, (rows, 2), 2 * rows)
    assert tuple(encoder.offsets.tolist()) == GridConfig(layout=layout).offsets


@pytest.mark.parametrize("layout", ENCODERS)
@pytest.mark.parametrize("bound", [1, 4, 1.5])
def test_each_is_the_reference_over_the_bound(device, layout, bound):
    encoder, inputs = make(ENCODERS[layout], device), torch.randn(2, 50, 3, device=device)
    want = reference.hash_encode((inputs + bound) / (2 * bound), encoder.embeddings, config(layout))
    assert_close(encoder(inputs, bound), want)


def test_the_functions_take_the_originals_arguments(device):
    inputs = torch.rand(9, 3, device=device)

    def check(function, encoder, options, grid):
        got = function(inputs, encoder.embeddings, encoder.offsets, encoder.per_level_scale, 4, False, *options)
        assert torch.equal(got, hash_encode(inputs, encoder.embeddings, grid))

    check(dreamfields.hash_encode, make(dreamfields.HashEncoder, device), (), config("dreamfields"))
    check(dreamfields.grid_encode, make(dreamfields.GridEncoder, device), (1,), config("dreamfields", indexing="tiled"))
    grid = config("stable_dreamfusion", indexing="tiled", align_corners=True, interpolation="smoothstep")
    check(stable_dreamfusion.grid_encode, make(stable_dreamfusion.GridEncoder, device), (1, True, 1, None), grid)


def test_the_overflowing_stride_leaves_four_default_levels_unhashed_and_without_z(device):
    encoder, inputs = stable_dreamfusion.GridEncoder(level_dim=1).to(device), torch.rand(20, 3, device=device)
    moved = inputs * torch.tensor([1, 1, 0.5], device=device)
    same = torch.isclose(encoder(inputs), encoder(moved), rtol=0, atol=1e-9)
    assert same.all(0).nonzero().flatten().tolist() == [12, 13, 14, 15]


@pytest.mark.parametrize(("max_level", "active"), [(None, 4), (7, 4), (1, 4), (0.51, 3), (0.5, 2), (0, 1), (-1, 1)])
def test_max_level_is_a_fraction(device, max_level, active):
    encoder, inputs = make(stable_dreamfusion.GridEncoder, device), torch.rand(30, 3, device=device)
    outputs = encoder(inputs, max_level=max_level)
    assert (
        torch.equal(outputs[:, : 2 * active], encoder(inputs)[:, : 2 * active]) and not outputs[:, 2 * active :].any()
    )
    outputs.sum().backward()
    assert encoder.embeddings.grad.sum().item() == pytest.approx(30 * 2 * active, rel=1e-5)


@pytest.mark.parametrize("align_corners", [False, True])
def test_total_variation_in_the_clamped_layout(device, align_corners):
    encoder = make(stable_dreamfusion.GridEncoder, device, align_corners=align_corners)
    inputs, encoder.embeddings.grad = torch.randn(800, 3, device=device), torch.ones_like(encoder.embeddings)
    encoder.grad_total_variation(0.5, inputs, 2)
    grid = config("stable_dreamfusion", align_corners=align_corners)
    added = reference.grad_total_variation((inputs + 2) / 4, encoder.embeddings.detach(), grid, 0.5)
    assert_close(encoder.embeddings.grad, 1 + added, rtol=1e-4, atol=1e-4)


def test_weight_decay_is_the_gradient_of_each_levels_mean_square(device):
    encoder = make(stable_dreamfusion.GridEncoder, device)
    with pytest.raises(ValueError, match=r"embeddings\.grad is None: call grad_weight_decay"):
        encoder.grad_weight_decay()
    levels = encoder.embeddings.split(encoder.offsets.diff().tolist())
    (want,) = torch.autograd.grad(0.3 * sum(level.square().sum(1).mean() for level in levels), encoder.embeddings)
    encoder.embeddings.grad = torch.ones_like(want)
    encoder.grad_weight_decay(0.3)
    assert_close(encoder.embeddings.grad, 1 + want)


@pytest.mark.parametrize("level_dim", [1, 2])
def test_dreamfields_rounds_points_and_table_under_autocast(device, level_dim):
    encoder = make(dreamfields.GridEncoder, device, level_dim=level_dim)
    inputs = torch.randn(50, 3, device=device, requires_grad=True)
    with torch.autocast(device):
        got = encoder(inputs)
    rounded = ((inputs + 1) / 2).detach().half().float().requires_grad_()
    want = hash_encode(rounded, encoder.embeddings.half(), config("dreamfields", channels=level_dim))
    assert_close(got, want, rtol=0, atol=0)
    assert_close(torch.autograd.grad(got.sum(), inputs)[0], torch.autograd.grad(want.sum(), rounded)[0] / 2)


@pytest.mark.parametrize("layout", ENCODERS)
def test_autocast_gives_bfloat16_on_request(device, layout):
    encoder, inputs = make(ENCODERS[layout], device), torch.randint(17, (9, 3), device=device) / 16
    encoder.autocast_dtype = torch.bfloat16
    with torch.autocast(device, torch.bfloat16):
        got = encoder(inputs * 2 - 1)
    assert_close(got, hash_encode(inputs, encoder.embeddings.bfloat16(), config(layout)), rtol=0, atol=0)


@pytest.mark.parametrize(("name", "value"), [("max_level", float("nan")), ("max_level", "half"), ("size", 0)])
def test_a_bad_argument_to_forward_is_named(name, value):
    encoder = make(dreamfields.HashEncoder if name == "size" else stable_dreamfusion.GridEncoder)
    with pytest.raises((TypeError, ValueError), match=f"^{name} "):
        encoder(torch.zeros(1, 3), **{name: value})


def saved(encoder):
    """Return its state as part of a model, by way of a file."""
    file = io.BytesIO()
    torch.save(torch.nn.Sequential(encoder).state_dict(), file)
    file.seek(0)
    return torch.load(file, weights_only=True)


def without_config(state):
    return {key: value.clone() for key, value in state.items()}


@pytest.mark.parametrize("layout", ENCODERS)
def test_a_checkpoint_of_the_same_layout_loads(layout):
    source, inputs = make(ENCODERS[layout]), torch.rand(9, 3)
    for state in (saved(source), without_config(saved(source))):
        model = torch.nn.Sequential(make(ENCODERS[layout]))
        with trained_on("cpu"):
            model.load_state_dict(state)
        assert torch.equal(model(inputs), source(inputs))
    own = HashEncoder(config(layout))
    torch.nn.Sequential(own).load_state_dict(saved(source), strict=False)
    assert torch.equal(own((inputs + 1) / 2), source(inputs))


@pytest.mark.parametrize(("theirs", "ours"), list(itertools.permutations(ENCODERS, 2)))
@pytest.mark.parametrize("form", ["marked", "plain", "other-levels", "no-offsets"])
def test_a_checkpoint_of_another_layout_names_its_flavor(theirs, ours, form):
    state = saved(make(ENCODERS[theirs], num_levels=6 if form == "other-levels" else 4))
    if form != "marked":
        state = without_config(state)
    if form == "no-offsets":
        del state["0.offsets"]
    for encoder in (make(ENCODERS[ours]), HashEncoder(config(ours))):
        before = encoder.embeddings.clone()
        with pytest.raises(
            RuntimeError, match=rf"0\.embeddings .* load it with cuext_hash_encoder\.compat\.{theirs}\b"
        ):
            torch.nn.Sequential(encoder).load_state_dict(state, strict=False)
        assert torch.equal(encoder.embeddings, before)


def test_our_own_checkpoints_tell_layouts_of_equal_size_apart():
    model = torch.nn.Sequential(make(torch_ngp.GridEncoder, align_corners=True))
    state = saved(make(stable_dreamfusion.GridEncoder))
    assert torch.equal(state["0.offsets"], model[0].offsets)
    with pytest.raises(RuntimeError, match=r"compat\.stable_dreamfusion"):
        model.load_state_dict(state)


def test_another_size_of_the_same_layout_is_a_size_mismatch():
    for state in (
        saved(make(torch_ngp.GridEncoder, num_levels=5)),
        without_config(saved(make(torch_ngp.GridEncoder, level_dim=4))),
    ):
        with pytest.raises(RuntimeError, match="size mismatch"):
            torch.nn.Sequential(make(torch_ngp.GridEncoder)).load_state_dict(state)
