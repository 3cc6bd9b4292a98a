"""Each port gives the values that its old name did. The project in ported/ uses them all."""

import importlib
import shutil
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def built(shared_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ported")
    project = shutil.copytree(Path(__file__).with_name("ported"), folder / "project")
    shared_env.cuext("build", project, "--out", folder / "out").ok()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "out")
        yield


@pytest.fixture
def old_torch(built):
    return importlib.import_module("_old_torch")


@pytest.fixture
def old_cuda(built):
    return importlib.import_module("_old_cuda")


def operands(device):
    """Small whole numbers, whose products are exact in half precision too."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randint(-5, 6, shape, generator=generator).float().to(device) for shape in ((3, 4), (4, 5), (4,))]


def blas_results(a, b, v):
    return [2 * a @ b + 3, (a @ b).T, 2 * a @ v + 3, v @ b, 1 + 2 * torch.outer(a[:, 0], v)]


@pytest.mark.parametrize(
    ("dtype", "sizes"), [(torch.float16, [0, 2, 2]), (torch.float32, [4, 4, 4]), (torch.float64, [8, 8, 8])]
)
def test_dispatch_on_type(old_torch, dtype, sizes):
    assert old_torch.sizes(torch.ones(1, dtype=dtype)) == sizes


def test_checks(old_torch):
    old_torch.check(0)
    for which, message in {1: "one", 3: "invalid argument 7: not 3", 4: "four", 5: "which != 5"}.items():
        with pytest.raises(RuntimeError, match=message):
            old_torch.check(which)
    with pytest.raises(IndexError, match="two"):
        old_torch.check(2)


def test_factories(old_torch):
    x = torch.tensor([3.0, 4.0], dtype=torch.float64)
    expected = [x.new_zeros(2, 3), torch.ones(2).int(), x.new_full((4,), 2), x.new_empty(0), x.new_ones(3)]
    assert_close(old_torch.factories(x), [*expected, torch.tensor([7, 7]), torch.zeros(1).byte()])


def test_linalg(old_torch):
    a, b = torch.tensor([[2.0, 1.0], [0.5, 3.0]]), torch.tensor([[1.0], [2.0]])
    assert_close(old_torch.linalg(a, b), [a.norm(), a.inverse(), a.inverse() @ b, torch.linalg.svdvals(a), a.det()])


def test_registered_operator(old_torch):
    assert torch.ops.ported.from_variant(41) == 41


def test_th_blas(old_torch):
    a, b, v = operands("cpu")
    assert_close(old_torch.blas(a, b, v), [*blas_results(a, b, v), 3 * v + 2 * b[:, 0], v @ b[:, 0]])


@pytest.mark.parametrize("is_contiguous", [True, False])
def test_th_tensors(old_torch, is_contiguous):
    x, out = operands("cpu")[0], torch.empty(0)
    x = x if is_contiguous else x.T
    old_torch.second_row(x, out)
    assert_close(out, x[1] + 1)


def test_thc_blas(old_torch):
    a, b, v = operands("cuda")
    assert_close(old_torch.cuda_blas(a, b, v), [*blas_results(a, b, v), a @ b, a @ b + 1, a @ b, v @ b[:, 0]])


def test_thc_tensors_and_numerics(old_torch):
    x = operands("cuda")[1].T
    assert_close(old_torch.exp_or_lowest(x), torch.where(x > 0, x.exp(), torch.finfo().min))


def test_warp_functions_atomics_and_managed_memory(old_cuda):
    assert old_cuda.warp() == [sum(range(32)), 5, 3, 7, 0b111, 1, 0, 0b1111, 0b100, 16, 1]


def test_thrust_and_cub(old_cuda):
    assert old_cuda.distinct_squares([3.5, -1.5, 1.25, 2.0, -3.0]) == [1, 4, 9]
    assert old_cuda.largest_square_below(10) == 81


def test_constants_and_shared_pointers(old_cuda):
    assert old_cuda.constants() == [8, 3, 4, 5, 12, torch.finfo().min, 1]
    assert old_cuda.shared_pair() == 4


def test_device_properties(old_cuda):
    rates = old_cuda.clock_rates()
    assert rates[:2] == rates[2:] and min(rates) > 0
