"""Building with real toolchains and torches other than the machine's default."""

import shutil
import sys

import projects
import pytest
import toolchains
import torch
from harness import Environment

pytestmark = pytest.mark.slow


def check_builds_with(env, tmp_path, *flags):
    report = env.cuext("build", projects.with_torch(tmp_path / "project"), "--out", tmp_path / "out", *flags).ok()
    assert env.evaluate("_twice", projects.TORCH_CALLS, cwd=tmp_path / "out") == projects.TORCH_RESULTS
    return report.pairing


def test_nvcc_from_wheels_which_has_no_unversioned_cudart_and_no_cusparse(env, tmp_path):
    if int(torch.version.cuda.split(".")[0]) < 13:
        pytest.skip("wheels before CUDA 13 hold no nvcc")
    nvcc = toolchains.nvcc(torch.version.cuda)
    assert check_builds_with(env, tmp_path, "--nvcc", nvcc)["nvcc"]["path"] == str(nvcc)


def test_nvcc_from_conda_forge_which_keeps_its_headers_under_targets(env, tmp_path):
    nvcc = toolchains.conda_nvcc(torch.version.cuda)
    assert check_builds_with(env, tmp_path, "--nvcc", nvcc)["nvcc"]["path"] == str(nvcc)


def test_a_gcc_that_is_too_new_for_nvcc_is_passed_over(env, tmp_path):
    if tuple(map(int, env.cuext("doctor").pairing["nvcc"]["version"].split("."))) >= (13, 4):
        pytest.skip("this nvcc accepts gcc 16")
    compiler = toolchains.gxx("16")
    assert env.cuext("doctor", CXX=compiler).ok().ids("warning") == ["host-compiler-too-new"]
    env.cuext("doctor", "--host-compiler", compiler).fails("host-compiler-too-new")


def test_clang(env, tmp_path):
    if shutil.which("clang++") is None:
        pytest.skip("clang++ is not installed")
    assert "clang" in check_builds_with(env, tmp_path, "--host-compiler", "clang++")["host_compiler"]["path"]


@pytest.mark.parametrize(("version", "cuda", "gcc"), [("2.2.2", "12.1", "11"), ("2.16.0", "13.0", "14")])
def test_the_shortcuts_hold_for_an_old_and_a_new_torch(tmp_path, cache, version, cuda, gcc):
    if not (3, 11) <= sys.version_info[:2] <= (3, 12):
        pytest.skip("these torches have no wheels for this Python")
    env = Environment(tmp_path / "env", [toolchains.whole_torch(version)], cache)
    tools = ["--nvcc", toolchains.nvcc(cuda), "--host-compiler", toolchains.gxx(gcc)]
    targets = [projects.with_torch(tmp_path / "a"), projects.core(tmp_path / "b")]
    report = env.cuext("build", *targets, "--out", tmp_path / "out", *tools).ok()
    assert "core.cu (core headers, host compiler)" in report.stderr and "full headers" not in report.stderr
    assert env.evaluate("_twice", projects.TORCH_CALLS, cwd=tmp_path / "out") == projects.TORCH_RESULTS
    assert env.evaluate("_core", projects.CORE_CALLS, cwd=tmp_path / "out") == projects.CORE_RESULTS
