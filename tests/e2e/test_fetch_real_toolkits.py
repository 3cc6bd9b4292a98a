"""Real toolkits from each source, on a machine whose own toolkits and compilers are hidden."""

import platform
import shutil

import cuda_sources
import projects
import pytest
import toolchains
import torch
from bare_machine import BareMachine
from harness import Environment
from wheels import served

pytestmark = [pytest.mark.slow, pytest.mark.skipif(toolchains.CONDA is None, reason="there is no conda")]
needs_debian = pytest.mark.skipif(platform.freedesktop_os_release()["ID"] != "debian", reason="this is not Debian")

FINDS_EACH_LIBRARY = """\
cmake_minimum_required(VERSION 3.18)
project(each CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(each each.cu)
foreach(name cuda_driver nvml cudart_static cublas cublasLt cufft curand cusolver cusparse nvrtc)
  target_link_libraries(each CUDA::${name})
endforeach()
"""


@pytest.fixture
def tools(tmp_path):
    yield tmp_path / "toolchains"
    shutil.rmtree(tmp_path)  # gigabytes


def check_complete(machine, pairing, folder):
    machine.links_each_part(pairing, folder)
    projects.write(folder, {"CMakeLists.txt": FINDS_EACH_LIBRARY})
    nvcc, compiler = (pairing[tool]["path"] for tool in ("nvcc", "host_compiler"))
    variables = {"CUDACXX": nvcc, "CXX": compiler, "CUDAHOSTCXX": compiler}
    variables["PATH"] = f"{machine.variables['CUEXT_TOOLCHAIN_DIR']}/build-tools/bin:{machine.path}"
    machine.succeeds("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", **variables)
    machine.succeeds("ninja", "-C", folder / "build", **variables)


@pytest.fixture(scope="module")
def old_env(tmp_path_factory, pip_package, cache):
    """torch 1.13.1 for CUDA 11.7, whose wheels have no cusparse.h."""
    python = toolchains.from_conda_forge("python-3.10", "python=3.10", "pip") / "bin/python"
    pip = [python, "-m", "pip", "install", "-q", "--no-compile", "torch==1.13.1", "numpy<2", "setuptools<70", "-t"]
    packages = toolchains.installed("whole-torch-1.13.1", lambda folder: toolchains.run(*pip, folder))
    return Environment(tmp_path_factory.mktemp("old"), [packages, pip_package], cache, python)


def repacked(toolkit, mirror):
    """NVIDIA's server can't be asked, so these archives are made of Debian's copy of the same files."""
    files = {str(path.relative_to(toolkit)): path for path in toolkit.rglob("*") if not path.is_dir()}
    owners = {"cuda_nvcc": ("bin/", "nvvm/"), "cuda_cudart": ("include/", "lib64/")}
    components = {
        component: {name.replace("lib64/", "lib/"): path for name, path in files.items() if name.startswith(starts)}
        for component, starts in owners.items()
    }
    return cuda_sources.publish(mirror, "11.7.1", "11.7.99", components)


@needs_debian
def test_from_a_torch_for_cuda_11_to_a_module_that_imports(old_env, tools, tmp_path):
    """Through apt, and then through archives."""
    machine = BareMachine(old_env, tmp_path / "bin", tools)
    machine.variables["MAMBA_EXE"] = toolchains.CONDA
    project = projects.with_torch(tmp_path / "project")
    assert "toolchain install" in machine.cuext("build", project).finding("cuda-toolkit-missing")["fix"]["commands"][0]
    report = machine.cuext("build", project, "--install", "--fetch-toolchain").ok()
    assert all(report.pairing[tool]["path"].startswith(str(tools)) for tool in ("nvcc", "host_compiler"))
    assert report.pairing["nvcc"]["version"].startswith("11.8")
    assert old_env.evaluate("_twice", projects.TORCH_CALLS) == projects.TORCH_RESULTS
    check_complete(machine, report.pairing, tmp_path / "each")

    with served(repacked((tools / "cuda-11.8").rename(tmp_path / "debian"), tmp_path / "mirror")) as url:
        report = machine.cuext("toolchain", "install", CUEXT_CUDA_MIRROR=url, no_proxy="*").ok()
    assert [each["source"] for each in report.json["toolchains"] if each["kind"] == "cuda"] == ["archives"]
    machine.links_each_part(report.pairing, tmp_path / "each")


@pytest.mark.parametrize("release", [torch.version.cuda, "12.4"])
def test_a_toolkit_is_complete(env, bare_env, tools, tmp_path, release):
    """torch's own release takes the maths libraries from torch's wheels, and another downloads them."""
    machine = BareMachine(env if release == torch.version.cuda else bare_env, tmp_path / "bin", tools)
    report = machine.cuext("toolchain", "install", "--cuda", release, MAMBA_EXE=toolchains.CONDA).ok()
    check_complete(machine, report.pairing, tmp_path / "each")
