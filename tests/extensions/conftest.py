"""Fixtures for the tests of the bundled extensions, which must already be importable."""

import runpy
import sys
from pathlib import Path

import pytest
import torch


def skip_without_gpu():
    if not torch.cuda.is_available():
        pytest.skip("torch sees no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Run the test once on each back end."""
    if request.param == "cuda":
        skip_without_gpu()
    return request.param


@pytest.fixture(params=[pytest.param("cuda", marks=pytest.mark.gpu)])
def cuda(request):
    """Run the test on the GPU alone."""
    skip_without_gpu()
    return request.param


@pytest.fixture(params=[torch.float16, torch.bfloat16], ids=str)
def autocast_dtype(request, device):
    """Run the test with each dtype that autocast has on the device."""
    if device == "cpu" and request.param == torch.float16 and torch.__version__ < "2.2":
        pytest.skip("autocast on the CPU has float16 from torch 2.2")
    return request.param


@pytest.fixture(autouse=True)
def _seed_and_threads():
    """One thread, as torch's threads spin while they wait, which takes 20 times as long beside other tests."""
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Run a script of examples/ in an empty folder. In-process, to import torch only once."""
    folder = Path(__file__).parents[2] / "examples"
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [str(folder / name), *arguments])
        runpy.run_path(sys.argv[0], run_name="__main__")

    return run
