"""Finding tools where they lie, and surviving those that hang. The drivers here are small C programs."""

import shutil
from pathlib import Path

import projects
import pytest
import stand_ins
import torch
from harness import BINARY, in_private_mounts, link_torch, words, write_program


def listed(report, kind, path):
    (entry,) = (each for each in report.json["machine"][kind] if each["path"] == str(path))
    return entry


def toolkit_like(nvcc, folder, version=None, headers=()):
    """A toolkit whose script runs the real nvcc, with its own version and its own copies of `headers`."""
    real = Path(next(nvcc.resolve().parents[1].glob("**/include/cuda_runtime.h"))).parent
    banner = f"Cuda compilation tools, release {version}, V{version}.1"
    lie = f'[ "$1" = --version ] && exec echo "{banner}"; ' if version else ""
    write_program(folder / "bin" / "nvcc", f'{lie}exec {nvcc} "$@"')
    (folder / "bin" / "nvcc.profile").touch()
    for name in ("cuda_runtime.h", "cuda_runtime_api.h", "crt/host_config.h"):
        text = (real / name).read_text()
        for old, new in headers:
            text = text.replace(old, new)
        (folder / "include" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "include" / name).write_text(text)
    return folder / "bin" / "nvcc"


def test_a_toolkit_states_its_own_limits(env, nvcc, tmp_path):
    real = listed(env.cuext("doctor"), "toolkits", nvcc)
    assert real["state"] == "whole" and "8.0" in real["archs"]
    strict = toolkit_like(nvcc, tmp_path, headers=[(f"__GNUC__ > {real['newest_gcc']}", "__GNUC__ > 4")])
    finding = env.cuext("doctor", "--nvcc", strict, "--host-compiler", "g++").fails("host-compiler-too-new")
    assert "up to 4" in finding["summary"]


def test_partial_toolkits_are_told_from_whole_ones(env, nvcc, tmp_path):
    major = torch.version.cuda.split(".")[0]
    mixed = toolkit_like(nvcc, tmp_path / "mixed", f"{major}.77")
    projects.write(tmp_path / "runtime", {"lib/libcudart.so.12": "", "bin/python": ""})
    bare = write_program(tmp_path / "bare" / "bin" / "nvcc", f'echo "tools, release {major}.0, V{major}.0.1"')
    path = ":".join([env.variables["PATH"], *(str(tmp_path / name / "bin") for name in ("mixed", "runtime", "bare"))])
    report = env.cuext("doctor", PATH=path).ok()
    states = [listed(report, "toolkits", each)["state"] for each in (mixed, tmp_path / "runtime/bin/nvcc", bare)]
    assert states == ["mixed", "no-nvcc", "no-headers"]
    assert {"cuda-toolkit-missing", "cuda-headers-missing"} <= {each["id"] for each in report.json["passed_over"]}


def test_compilers_are_found_by_versioned_and_prefixed_names_and_behind_ccache(env, gxx, tmp_path):
    names = ["g++-11.4", "x86_64-conda-linux-gnu-g++", "clang++-17"]
    for name in [*names, "arm-none-eabi-g++", "c++filt"]:
        write_program(tmp_path / "bin" / name, f'exec {gxx} "$@"')
    (tmp_path / "ccache").mkdir()
    (tmp_path / "ccache" / "g++").symlink_to(shutil.which("ccache"))
    path = f"{tmp_path}/ccache:{env.variables['PATH']}:{tmp_path}/bin"
    report = env.cuext("doctor", PATH=path, CCACHE_DIR=tmp_path / "cache").ok()
    found = [Path(each["path"]) for each in report.json["machine"]["host_compilers"]]
    assert sorted(each.name for each in found if each.parent == tmp_path / "bin") == sorted(names)
    assert report.pairing["host_compiler"]["path"] == f"{tmp_path}/ccache/g++"


def test_a_gcc_toolset_is_found_without_being_enabled(env, gxx, tmp_path):
    write_program(tmp_path / "rh/gcc-toolset-13/root/usr/bin/g++", f'exec {gxx} "$@"')
    if gxx.is_relative_to("/opt") or env.python.resolve().is_relative_to("/opt"):
        pytest.skip("this machine's tools are in /opt")
    report = env.report(in_private_mounts(f"mount --bind {tmp_path} /opt", BINARY, "doctor", "--json"))
    assert listed(report, "host_compilers", "/opt/rh/gcc-toolset-13/root/usr/bin/g++")["family"] == "gcc"


def test_modules_are_found_without_being_loaded(env, nvcc, gxx, tmp_path):
    toolkit = toolkit_like(nvcc, tmp_path / "apps" / "cuda")
    compiler = write_program(tmp_path / "apps" / "gcc-12" / "bin" / "g++", f'exec {gxx} "$@"')
    modules = {
        "CUDA/13.0.lua": f'local root = "{tmp_path}/apps/cuda"\nprepend_path("PATH", pathJoin(root, "bin"))\n',
        "compiler/gcc/12": f"#%Module\nset base {tmp_path}/apps\nprepend-path PATH $base/gcc-[expr 6 * 2]/bin\n",
        "matlab/2024": f"#%Module\nprepend-path PATH {tmp_path}/apps/gcc-12/bin\n",
    }
    report = env.cuext("doctor", MODULEPATH=projects.write(tmp_path / "modules", modules)).ok()
    assert listed(report, "toolkits", toolkit)["origin"] == "module CUDA/13.0"
    assert listed(report, "host_compilers", compiler)["origin"] == "module compiler/gcc/12"


def test_a_torch_that_does_not_import_is_still_read_and_paired(bare_env):
    broken = link_torch(bare_env.site, without=["__init__.py"])
    (broken / "__init__.py").write_text("raise ImportError('libcudnn.so.9: cannot open')\n")
    report = bare_env.cuext("doctor")
    report.fails("torch-broken")
    read = report.json["machine"]["torch"]
    assert (read["version"], read["cuda"]) == (torch.__version__, torch.version.cuda)
    assert read["cxx11_abi"] == torch._C._GLIBCXX_USE_CXX11_ABI
    assert read["archs"] == torch._C._cuda_getArchFlags().split()
    assert report.pairing["proof"] == "toolchain"


def test_a_plain_libtorch_needs_no_python(bare_env, tmp_path):
    for name in ("include", "lib", "share"):
        (tmp_path / name).symlink_to(Path(torch.__file__).parent / name)
    (tmp_path / "build-version").write_text(f"{torch.__version__}\n")
    for report in (bare_env.cuext("doctor", "--libtorch", tmp_path), bare_env.cuext("doctor", LIBTORCH=tmp_path)):
        read = report.ok().json["machine"]["torch"]
        assert (read["libtorch"], read["cuda"], report.json["plain"]) == (True, torch.version.cuda, None)
    bare_env.cuext("doctor", "--libtorch", tmp_path / "lib").fails("torch-missing", 2)


@pytest.fixture
def with_driver(env, gxx, tmp_path):
    def doctor(*arguments, timeout=None, **driver):
        folder = stand_ins.driver(gxx, tmp_path, **driver)
        return env.cuext("doctor", *arguments, LD_LIBRARY_PATH=folder, CUEXT_PROBE_TIMEOUT=timeout)

    return doctor


def test_a_driver_and_its_gpu_decide_the_archs(with_driver):
    report = with_driver("--strict").ok()
    assert (report.pairing["archs"], report.json["plain"]["works"]) == (["8.0"], True)


def test_a_driver_or_a_gpu_that_torch_cannot_use(with_driver):
    assert "11.4" in with_driver(cuda=11040).fails("driver-too-old")["summary"]
    assert "too old for torch" in with_driver("--arch", "8.0", major=3).fails("no-kernel-image")["summary"]


@pytest.mark.parametrize("init", ["return 803", "__builtin_trap()"])
def test_a_driver_that_fails_or_crashes(with_driver, init):
    assert with_driver(init=init).ok().ids("warning") == ["driver-broken"]


def test_the_toolkit_s_stub_is_not_a_driver(env, nvcc, tmp_path):
    stubs = list(nvcc.resolve().parents[1].glob("**/stubs/libcuda.so"))
    if not stubs:
        pytest.skip("this toolkit has no stub")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    report = env.cuext("doctor", LD_LIBRARY_PATH=tmp_path).ok()
    assert report.json["machine"]["driver"] is None and "stub" in words(report.finding("no-gpu"))


def test_a_driver_s_answer_is_kept_until_other_gpus_are_visible(env, with_driver, tmp_path):
    starts = tmp_path / "log" / "starts"
    starts.parent.mkdir()
    with_driver(init=f'return system("echo >> {starts}")').ok()
    dev = projects.write(tmp_path / "dev", {"null": "", "nvidia0": ""})
    command = in_private_mounts(
        f"mount --bind /dev/null {dev}/null; mount --rbind {dev} /dev", BINARY, "doctor", "--json"
    )
    counts = []
    for visible in ("0", "0", "1"):
        assert env.report(command, LD_LIBRARY_PATH=tmp_path, CUDA_VISIBLE_DEVICES=visible).json["machine"]["gpus"]
        counts.append(len(starts.read_text()))
    assert counts == [2, 2, 3]


def test_a_hung_driver(with_driver):
    report = with_driver(init="sleep(600); return 0", timeout=8).ok()
    assert "driver: it gave no answer within 8 s" in report.finding("tool-timeout")["summary"]


@pytest.mark.parametrize("flag", ["--nvcc", "--host-compiler", "--python"])
def test_a_hung_tool(env, tmp_path, flag):
    hung = write_program(tmp_path / "tool", "trap '' TERM; sleep 600")
    summary = env.cuext("doctor", flag, hung, CUEXT_PROBE_TIMEOUT=8).fails("tool-timeout")["summary"]
    assert str(hung) in summary and "8 s" in summary


def test_a_hung_nvcc_that_is_not_the_one_chosen(env, tmp_path):
    write_program(tmp_path / "nvcc", "sleep 600")
    report = env.cuext("doctor", PATH=f"{env.variables['PATH']}:{tmp_path}", CUEXT_PROBE_TIMEOUT=8).ok()
    assert report.ids("warning") == ["tool-timeout"]


@pytest.mark.slow
def test_a_hung_trial_and_a_hung_import(bare_env, nvcc, tmp_path):
    hung = write_program(tmp_path / "nvcc", f'case "$*" in *trial.cu*) sleep 600;; esac; exec {nvcc} "$@"')
    projects.write(bare_env.site, {"torch/__init__.py": "import time\ntime.sleep(600)\n"})
    report = bare_env.cuext("doctor", "--nvcc", hung, "--python", bare_env.python, CUEXT_PROBE_TIMEOUT=4)
    assert report.ids("error") == ["tool-timeout"] * 2
    assert all("24 s" in finding["summary"] for finding in report.findings[:2])
