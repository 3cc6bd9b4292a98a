"""Which archs a wheel or a lock gets where none are requested. The GPU is a stand-in for the driver."""

import re
import zipfile

import projects
import pytest
import stand_ins
from harness import words
from wheels import only_wheel

OWN = 'extra_compile_args={"nvcc": ["-gencode=arch=compute_80,code=sm_80", "-arch=sm_90"]}'
OF_FLAGS = 'extra_compile_args={"nvcc": flags}'
FROM_TORCH = """
import torch
gpu = "%d%d" % torch.cuda.get_device_capability()
flags = [f"-gencode=arch=compute_{gpu},code=sm_{gpu}", f"-DOLDEST={gpu}"]
"""
FROM_NVIDIA_SMI = """
import subprocess
said = subprocess.check_output(["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"], text=True)
flags = ["-arch=sm_" + said.split(", ")[1].strip().replace(".", "")]
"""
ONLY_FROM_AMPERE = FROM_TORCH + 'assert int(gpu) >= 80, "needs Ampere"\n'
BY_DEFAULT = 'os.environ.setdefault("TORCH_CUDA_ARCH_LIST", "8.0;9.0+PTX")'
NEEDS_THE_LIST = 'os.environ["TORCH_CUDA_ARCH_LIST"]'
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.24)
project(demo CXX CUDA)
add_library(_demo MODULE src/binding.cpp src/kernel.cu)
target_include_directories(_demo PRIVATE ${INCLUDE})
target_compile_definitions(_demo PRIVATE TORCH_EXTENSION_NAME=_demo)
set_target_properties(_demo PROPERTIES PREFIX "")
"""
slow = pytest.mark.slow


@pytest.fixture
def gpu(gxx, tmp_path):
    return {"LD_LIBRARY_PATH": stand_ins.driver(gxx, tmp_path, major=8)}


@pytest.fixture(scope="module")
def torchs(shared_env):
    listed = shared_env.cuext("doctor").json["machine"]["torch"]["archs"]
    names = [f"{number // 10}.{number % 10}" for number in sorted({int(re.sub(r"\D", "", each)) for each in listed})]
    return [*names[:-1], names[-1] + "+PTX"]


def archs_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (module,) = (name for name in archive.namelist() if name.endswith(".so"))
        return re.search(rb"abi\tarchs\t(.*)", archive.read(module))[1].decode().replace(";", " ").split()


def locked_archs(env, project, *options, **variables):
    env.cuext("lock", project, *options, **variables).ok()
    return re.findall(r'"(.*?)"', re.search(r"^archs = .*", (project / "cuext.lock").read_text(), re.M)[0])


@pytest.mark.slow
def test_a_wheel_has_the_projects_archs_with_a_gpu_without_one_and_from_a_lock(env, gpu, tmp_path):
    project = projects.plain(tmp_path / "p", extension=OWN)
    wheel = only_wheel(env.cuext("wheel", project, "--out", tmp_path / "a", **gpu))
    assert archs_in(wheel) == locked_archs(env, project, **gpu) == ["8.0", "9.0+PTX"]
    other = only_wheel(env.cuext("wheel", project, "--locked", "--out", tmp_path / "b", CUDA_VISIBLE_DEVICES=""))
    assert other.read_bytes() == wheel.read_bytes()
    assert "archs: locked" in words(env.cuext("build", project, "--locked", "--arch", "8.0").fails("lock-drift"))


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param({"before": FROM_TORCH, "extension": OF_FLAGS}, id="from torch"),
        pytest.param({"extension": 'extra_compile_args={"nvcc": ["-arch=native"]}'}, id="native"),
        pytest.param({"before": FROM_NVIDIA_SMI, "extension": OF_FLAGS}, id="from nvidia-smi", marks=slow),
        pytest.param({"before": NEEDS_THE_LIST}, id="needs the list", marks=slow),
    ],
)
def test_an_arch_that_is_copied_from_the_gpu_is_no_choice(env, gpu, torchs, tmp_path, parts):
    project = projects.plain(tmp_path / "p", **parts)
    assert locked_archs(env, project, **gpu) == torchs
    with_gpu = (project / "cuext.lock").read_text()
    env.cuext("lock", project, CUDA_VISIBLE_DEVICES="").ok()
    assert (project / "cuext.lock").read_text() == with_gpu
    assert re.findall(r"OLDEST=(\d+)", with_gpu) in ([], [torchs[0].replace(".", "")])


def test_a_list_that_the_project_sets_only_by_default_counts_and_a_request_beats_it(env, gpu, tmp_path):
    project = projects.plain(tmp_path / "p", before=BY_DEFAULT)
    assert locked_archs(env, project, **gpu) == ["8.0", "9.0+PTX"]
    assert locked_archs(env, project, "--arch", "native", **gpu) == ["8.0"]


@slow
def test_a_wheel_that_went_by_the_gpu_it_was_shown_fits_another(env, gpu, torchs, tmp_path):
    project = projects.plain(tmp_path / "p", before=FROM_TORCH, extension=OF_FLAGS)
    assert archs_in(only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist"))) == torchs
    env.cuext("build", project, "--prebuilt", tmp_path / "dist", "--install", "--strict", **gpu).ok()
    env.cuext("verify", project, "--strict", **gpu).ok()


@slow
def test_a_project_that_refuses_old_gpus_gets_the_others(env, torchs, tmp_path):
    project = projects.plain(tmp_path / "p", before=ONLY_FROM_AMPERE, extension=OF_FLAGS)
    assert locked_archs(env, project) == torchs[torchs.index("8.0") :]


@slow
def test_a_locked_build_says_that_it_misses_the_gpu(env, gpu, tmp_path):
    project = projects.plain(tmp_path / "p", extension='extra_compile_args={"nvcc": ["-arch=sm_90"]}')
    env.cuext("lock", project).ok()
    assert "no-kernel-image" in env.cuext("build", project, "--locked", **gpu).ok().ids("warning")
    assert "no-kernel-image" in env.cuext("wheel", project, "--out", tmp_path, **gpu).ok().ids("note")


@slow
@pytest.mark.parametrize(
    ("before", "archs", "expected"),
    [
        ("", '"80-real;90"', ["8.0", "9.0+PTX"]),
        (BY_DEFAULT, None, ["8.0", "9.0+PTX"]),
        ("", '"native"', None),
        (FROM_TORCH, "gpu", None),
    ],
    ids=["its own", "its list", "native", "from torch"],
)
def test_a_projects_own_build(env, gpu, torchs, tmp_path, before, archs, expected):
    setup = projects.CMAKE_SETUP.replace("\nclass Build", f"{before}\nclass Build")
    if archs:
        setup = setup.replace("*options]", f'*options, "-DCMAKE_CUDA_ARCHITECTURES=" + {archs}]')
    project = projects.write(projects.plain(tmp_path / "p"), {"setup.py": setup, "CMakeLists.txt": CMAKE_LISTS})
    assert archs_in(only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist", **gpu))) == (expected or torchs)
