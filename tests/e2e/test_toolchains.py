"""Building with real toolchains other than the machine's default."""

import shutil
import subprocess
import sys

import projects
import pytest
import torch

pytestmark = pytest.mark.slow


def check_builds_with(env, tmp_path, *flags):
    report = env.cuext("build", projects.with_torch(tmp_path / "project"), "--out", tmp_path / "out", *flags).ok()
    assert env.evaluate("_twice", projects.TORCH_CALLS, cwd=tmp_path / "out") == projects.TORCH_RESULTS
    return report.pairing


def test_nvcc_from_wheels_which_has_no_unversioned_cudart_and_no_cusparse(env, tmp_path):
    if int(torch.version.cuda.split(".")[0]) < 13:
        pytest.skip("wheels before CUDA 13 hold no nvcc")
    requirement = f"cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]=={torch.version.cuda}.*"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "pip", requirement], check=True
    )
    (nvcc,) = (tmp_path / "pip").glob("nvidia/*/bin/nvcc")
    assert check_builds_with(env, tmp_path, "--nvcc", nvcc)["nvcc"]["path"] == str(nvcc)


def from_conda_forge(prefix, *packages):
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if conda is None:
        pytest.skip("there is no conda to install it with")
    subprocess.run(
        [conda, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages], check=True
    )
    return prefix / "bin"


def test_nvcc_from_conda_forge_which_keeps_its_headers_under_targets(env, tmp_path):
    tools = from_conda_forge(
        tmp_path / "conda", "cuda-nvcc-impl", "cuda-cudart-dev", f"cuda-version={torch.version.cuda}"
    )
    assert check_builds_with(env, tmp_path, "--nvcc", tools / "nvcc")["nvcc"]["path"] == str(tools / "nvcc")


def test_a_gcc_that_is_too_new_for_nvcc_is_passed_over(env, tmp_path):
    if env.cuext("doctor").pairing["nvcc"]["version"] >= "13.4":
        pytest.skip("this nvcc accepts gcc 16")
    (compiler,) = from_conda_forge(tmp_path / "conda", "gxx_impl_linux-64=16").glob("*-g++")
    assert env.cuext("doctor", CXX=compiler).ok().ids("warning") == ["host-compiler-too-new"]
    env.cuext("doctor", "--host-compiler", compiler).fails("host-compiler-too-new")


def test_clang(env, tmp_path):
    if shutil.which("clang++") is None:
        pytest.skip("clang++ is not installed")
    assert "clang" in check_builds_with(env, tmp_path, "--host-compiler", "clang++")["host_compiler"]["path"]
