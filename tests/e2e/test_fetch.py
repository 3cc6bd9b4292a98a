"""cuext toolchain and --fetch-toolchain, with the real pip and conda. Failing installers are scripts."""

import json
import shutil
import signal
from pathlib import Path

import cuda_sources
import projects
import pytest
import stand_ins
import toolchains
import torch
from bare_machine import BareMachine
from harness import BINARY, in_private_mounts, snapshot, without_programs, words, write_program

needs_conda = pytest.mark.skipif(toolchains.CONDA is None, reason="there is no micromamba, mamba or conda")


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "toolchains"
    shutil.rmtree(tmp_path)  # a gigabyte


@needs_conda
@pytest.mark.parametrize(
    ("target", "module", "expression", "value"),
    [
        ("core", "_core", projects.CORE_CALLS, projects.CORE_RESULTS),
        pytest.param(
            "hash-encoder",
            "cuext_hash_encoder",
            "m.HashEncoder()(torch.rand(5, 3)).shape[0]",
            "5",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["core", "hash-encoder"],
)
def test_from_only_a_torch_wheel_to_a_module_that_imports(env, folder, tmp_path, target, module, expression, value):
    """No toolkit, compiler, CMake or Ninja can be seen. Then the folder moves, and nothing can be fetched."""
    machine = BareMachine(env, tmp_path / "bin", folder)
    cuext, path = machine.cuext, machine.path
    projects.core(env.cwd / "core")
    assert "cuda-toolkit-missing" in cuext("build", target).ids("error")
    assert not folder.exists()
    report = cuext("build", target, "--install", "--fetch-toolchain", MAMBA_EXE=toolchains.CONDA).ok()
    assert all(report.pairing[tool]["path"].startswith(str(folder)) for tool in ("nvcc", "host_compiler"))
    assert str(folder).encode() not in Path(report.module["path"]).read_bytes()
    machine.links_each_part(report.pairing, tmp_path / "each")

    moved = folder.rename(tmp_path / "moved here")
    assert env.evaluate(module, expression, PATH=path) == value
    offline = {"CUEXT_TOOLCHAIN_DIR": moved, "PIP_NO_INDEX": 1, "MAMBA_EXE": None, "CONDA_EXE": None}
    project = projects.write(projects.plain(tmp_path / "project"), {"src/answer.h": projects.NEEDS_NEW_LIBSTDCXX})
    cuext("build", project, "--install", "--fetch-toolchain", **offline).ok()
    assert env.evaluate("_demo", "m.answer", PATH=path) == "42"
    listed = cuext("toolchain", "install", MAMBA_EXE="/bin/false", CUEXT_TOOLCHAIN_DIR=moved).ok().json["toolchains"]
    assert [each["kind"] for each in listed] == ["build-tools", "cuda", "gcc"]
    assert (moved / f"cuda-{torch.version.cuda}" / "include" / "cusparse.h").is_file()


def test_a_module_from_a_gcc_that_is_newer_than_python_s_libstdcxx_imports(env, tmp_path):
    project = projects.write(projects.plain(tmp_path), {"src/answer.h": projects.NEEDS_NEW_LIBSTDCXX})
    env.cuext("build", project, "--install", "--host-compiler", toolchains.gxx("15")).ok()
    assert env.evaluate("_demo", "m.answer") == "42"


def test_nothing_is_fetched_where_a_pairing_works(env, folder, tmp_path):
    env.cuext("build", projects.plain(tmp_path / "project"), "--fetch-toolchain", CUEXT_TOOLCHAIN_DIR=folder).ok()
    assert env.cuext("toolchain", "list", CUEXT_TOOLCHAIN_DIR=folder).ok().json["toolchains"] == []


@pytest.fixture
def with_conda(env, folder, tmp_path):
    """Variables under which `script` is the only conda, or there is none."""

    def variables(script):
        if script is not None:
            stand_ins.conda(env, tmp_path / "conda", script)
        path = tmp_path / "bin"
        if not path.exists():
            without_programs(path, "/usr/bin:/bin", lambda name: name in ("conda", "mamba", "micromamba"))
        return {"PATH": f"{tmp_path}/conda:{path}", "CUEXT_TOOLCHAIN_DIR": folder, "MAMBA_EXE": None, "CONDA_EXE": None}

    return variables


GCC = ["toolchain", "install", "--only", "gcc"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_is_not_taken_for_a_whole_one(env, gxx, folder, with_conda, number):
    compiler = stand_ins.delivering(gxx)
    variables = with_conda(f"{compiler}; kill -{number.value} $PPID; sleep 600")
    assert env.run(["env", "--default-signal", BINARY, *GCC], **variables).returncode == -number
    assert env.cuext("toolchain", "list", **variables).json["toolchains"] == []
    assert str(folder) not in env.cuext("doctor", **variables).text
    assert len(env.cuext(*GCC, **with_conda(compiler)).ok().json["toolchains"]) == 1


def test_an_installer_that_fails_or_delivers_nothing(env, folder, with_conda):
    assert "no route" in words(env.cuext(*GCC, **with_conda("echo no route; exit 1")).fails("fetch-failed"))
    env.cuext(*GCC, **with_conda("true")).fails("fetch-failed")
    assert list(folder.iterdir()) == []


def test_a_toolkit_does_without_an_optional_package_that_the_channel_lacks(bare_env, folder, tmp_path, with_conda):
    nvcc = write_program(tmp_path / "nvcc", cuda_sources.saying_its_version("12.1.105"))
    script = 'case "$*" in *cuda-nvtx-dev*) exit 1;; esac; cd "$prefix"; mkdir include; echo "$*" > asked; '
    variables = with_conda(f"{script} touch include/cuda_runtime.h bin/nvcc.profile; cp {nvcc} bin")
    report = bare_env.cuext("toolchain", "install", "--only", "cuda", "--cuda", "12.1", **variables)
    assert "without cuda-nvtx-dev" in report.stderr
    assert "cuda-profiler-api" in (folder / "cuda-12.1/asked").read_text()


def test_a_missing_package_manager_is_named_with_how_to_get_one(env, with_conda):
    assert "micromamba" in env.cuext(*GCC, **with_conda(None)).fails("package-manager-missing")["fix"]["text"]


def test_space_is_checked_before_anything_is_downloaded(env, folder, tmp_path, with_conda):
    folder.mkdir()
    command = in_private_mounts(f"mount -t tmpfs -o size=20m none {folder}", BINARY, *GCC, "--json")
    finding = env.report(command, **with_conda(f"touch {tmp_path}/ran")).fails("disk-space-low")
    assert "MiB free" in finding["summary"] and not (tmp_path / "ran").exists()


def test_a_folder_of_the_user_s_is_never_replaced(env, folder, with_conda):
    before = snapshot(projects.write(folder, {"gcc-12/notes.txt": "mine"}))
    env.cuext(*GCC, "--gcc", "12", **with_conda("true")).fails("output-conflict")
    assert snapshot(folder) == before


def test_what_cannot_be_fetched(env, bare_env, folder):
    env.cuext("toolchain").fails("usage", 2)
    env.cuext("toolchain", "install", "--cuda", "latest").fails("usage", 2)
    env.cuext("toolchain", "install", "--cuda", "10.2", CUEXT_TOOLCHAIN_DIR=folder).fails("cuda-toolkit-missing")
    assert "--cuda" in bare_env.cuext("toolchain", "install").fails("torch-missing")["fix"]["text"]


@pytest.mark.slow
@needs_conda
def test_cuda_12_comes_from_conda_forge_and_leaves_no_trace_in_the_home(env, folder, tmp_path):
    home = projects.write(tmp_path / "home", {".conda/environments.txt": "/mine\n"})
    before = snapshot(home)
    report = env.cuext("toolchain", "install", "--cuda", "12.4", CUEXT_TOOLCHAIN_DIR=folder, HOME=home).ok()
    assert report.pairing["nvcc"]["version"].startswith("12.4") and report.pairing["proof"] == "toolchain"
    assert (folder / "cuda-12.4" / "include" / "cusparse.h").is_file()
    assert snapshot(home) == before


def test_a_toolkit_of_release_0_1_0_is_kept_and_gains_stubs(env, folder, nvcc):
    """Its nvcc is a script, and its one header the real cuda.h."""
    root = folder / f"cuda-{torch.version.cuda}"
    version = f"{torch.version.cuda}.1"
    manifest = {"schema": 1, "kind": "cuda", "version": version, "source": "wheels", "packages": ["cuda_toolkit-0"]}
    files = {"cuext-toolchain.json": json.dumps(manifest), "include/cuda_runtime.h": "", "lib/libcudart.so.1": ""}
    projects.write(root, {**files, "bin/nvcc.profile": ""})
    write_program(root / "bin/nvcc", cuda_sources.saying_its_version(version))
    shutil.copy(next(nvcc.resolve().parents[1].glob("**/include/cuda.h")), root / "include")
    report = env.cuext("toolchain", "install", "--only", "cuda", CUEXT_TOOLCHAIN_DIR=folder, PIP_NO_INDEX=1)
    assert [each["packages"] for each in report.json["toolchains"]] == [manifest["packages"]]
    assert "delete that folder" in report.finding("cuda-headers-missing")["fix"]["text"]
    driver = f"ctypes.CDLL('{root}/lib64/stubs/libcuda.so')"  # in a process of its own, as it has the driver's soname
    calls = f"import ctypes; print({driver}.cuInit(0), {driver}.cuMemcpyHtoD_v2_ptds())"
    assert env.succeeds([env.python, "-c", calls]).stdout == "34 34\n"  # CUDA_ERROR_STUB_LIBRARY
    assert (root / "lib64/libcublas.so").is_file()
