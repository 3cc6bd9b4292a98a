"""The bundled extensions with the oldest and newest torch, and for every arch."""

import re
import subprocess
import sys

import pytest
import toolchains
from harness import ROOT, Environment

pytestmark = pytest.mark.slow

TARGETS = ("hash-encoder", "ray-marching", "rasterizer")


def archs_of(nvcc):
    listed = subprocess.run([nvcc, "--list-gpu-code"], capture_output=True, text=True, check=True).stdout
    return sorted({int(number) for number in re.findall(r"sm_(\d+)", listed)})


@pytest.mark.parametrize(("version", "cuda"), [("2.1.2", "12.1"), ("2.4.1", "12.1"), ("2.16.0", "13.0")])
def test_their_own_tests_pass_with_another_torch(tmp_path, cache, version, cuda):
    """2.4 is the first that compiles them. They are built for the toolkit's oldest arch, which lacks the most."""
    if sys.version_info[:2] != (3, 11):
        pytest.skip("only Python 3.11 has wheels of all these torches")
    tools = toolchains.from_wheels("extension-test-tools", "pytest", "numpy<2", "pillow", "tqdm", "setuptools<70")
    env, nvcc = Environment(tmp_path / "env", [tools, toolchains.whole_torch(version)], cache), toolchains.nvcc(cuda)
    options = ["--nvcc", nvcc, "--host-compiler", toolchains.gxx("11"), "--arch", f"sm_{archs_of(nvcc)[0]}"]
    env.cuext("build", *TARGETS, "--out", tmp_path / "out", *options).ok()
    options = ["-p", "no:cacheprovider", "-q", "-m", "not gpu"]
    env.succeeds([env.python, "-m", "pytest", *options, ROOT / "tests/extensions"], PYTHONPATH=tmp_path / "out")


def test_they_build_for_every_arch_of_the_toolkit(env, nvcc, tmp_path):
    archs = [f"{number // 10}.{number % 10}" for number in archs_of(nvcc)]
    report = env.cuext("build", *TARGETS, "--out", tmp_path, "--arch", ";".join(archs)).ok()
    assert sorted(report.pairing["archs"]) == sorted(archs) and len(report.modules) == len(TARGETS)
