"""Verdicts on real compilers: a small part of what ci/matrix covers."""

from pathlib import Path

import pairs
import projects
import pytest
import stand_ins
import toolchains
import torch
from harness import words

TORCH = Path(torch.__file__).parent


@pytest.mark.parametrize("version", [pytest.param("10.3-defective", marks=pytest.mark.slow), "16"])
def test_the_verdict_agrees_with_a_real_compile(nvcc, version):
    compiler = toolchains.gxx(version)
    verdict, standard = pairs.doctor_says(nvcc, compiler, TORCH)
    error = pairs.compile_error(nvcc, compiler, TORCH, standard)
    assert (verdict is None) == (error is None), (verdict, error)


@pytest.fixture
def nvcc_11(bare_env, nvcc, tmp_path):
    """The real nvcc and an empty torch only say that they are for CUDA 11.2. ci/matrix has a real nvcc 11.2."""
    files = {"build-version": "1.10.2+cu113", "lib/libc10.so": "", "include/ATen/ATen.h": ""}
    projects.write(tmp_path / "torch", files)
    stand_in = stand_ins.nvcc_11_2(nvcc, tmp_path / "cuda")
    return lambda compiler: bare_env.cuext(
        "doctor", "--libtorch", tmp_path / "torch", "--nvcc", stand_in, "--host-compiler", compiler
    )


def test_two_builds_of_gcc_10_3_0_get_different_verdicts_under_nvcc_11(nvcc_11):
    assert "gcc 10.3.0" in nvcc_11(toolchains.gxx("10.3-defective")).fails("gcc-chrono-ice")["summary"]
    assert nvcc_11(toolchains.gxx("10.3-patched")).ok().pairing["host_compiler"]["version"] == "10.3.0"


def torch_builds(env, folder, **variables):
    command = [env.python, "setup.py", "build_ext", "--inplace"]
    return env.run(command, cwd=projects.plain(folder), **variables).returncode == 0


# GCC stands for a gcc that nvcc refuses, and GOOD for one that it accepts.
@pytest.mark.parametrize(
    ("variables", "origin", "obstacles"),
    [
        ({}, "nvcc's default", []),
        ({"CC": "GCC"}, "CC", ["host-compiler-too-new"]),
        ({"CXX": "GCC"}, "nvcc's default", ["host-compiler-too-new"]),  # by torch's own table
        ({"NVCC_CCBIN": "GCC"}, "NVCC_CCBIN", ["host-compiler-too-new"]),
        ({"NVCC_PREPEND_FLAGS": "-ccbin GCC", "CC": "GOOD"}, "CC", []),
        ({"NVCC_APPEND_FLAGS": "-ccbin GCC", "CC": "GOOD"}, "NVCC_APPEND_FLAGS", ["host-compiler-too-new"]),
        ({"CC": "ccache GOOD"}, "CC", ["host-compiler-missing"]),
        ({"TORCH_CUDA_ARCH_LIST": "8.0,8.6"}, "nvcc's default", ["arch-unknown-to-torch"]),
        ({"TORCH_CUDA_ARCH_LIST": "3.7"}, "nvcc's default", ["arch-unsupported-by-nvcc"]),
        ({"TORCH_CUDA_ARCH_LIST": "", "CUDA_VISIBLE_DEVICES": ""}, "nvcc's default", ["arch-list-empty"]),
    ],
)
def test_the_verdict_on_plain_pip_agrees_with_torch_s_builder(env, gxx, tmp_path, variables, origin, obstacles):
    if not env.cuext("doctor", TORCH_CUDA_ARCH_LIST="8.0").json["plain"]["works"]:
        pytest.skip("plain pip can't build on this machine")
    refused = str(toolchains.gxx("16"))
    variables = {name: value.replace("GCC", refused).replace("GOOD", str(gxx)) for name, value in variables.items()}
    variables.setdefault("TORCH_CUDA_ARCH_LIST", "8.0")
    plain = env.cuext("doctor", **variables).ok().json["plain"]
    assert (plain["host_compiler"]["origin"], plain["obstacles"]) == (origin, obstacles)
    assert plain["works"] == torch_builds(env, tmp_path, **variables)


def test_cxx_does_not_reach_nvcc_and_doctor_says_so(env, gxx):
    report = env.cuext("doctor", CXX=gxx, NVCC_CCBIN=toolchains.gxx("16")).ok()
    assert "nvcc never reads CXX" in words(report.finding("host-compiler-too-new"))


@pytest.mark.slow
def test_deep_builds_imports_and_calls_a_torch_extension(env, tmp_path):
    report = env.cuext("doctor", "--deep").ok()
    assert report.pairing["proof"] == "torch"
    assert ("not-checked" in report.ids("note")) == (not torch.cuda.is_available())

    projects.write(tmp_path, {"sitecustomize.py": "import torch; torch.Tensor.tolist = lambda self: [0.0] * 3"})
    report = env.cuext("doctor", "--deep", PYTHONPATH=tmp_path)
    assert "came out as [0.0, 0.0, 0.0]" in words(report.fails("run-failed"))
    assert report.pairing["proof"] == "toolchain"
