"""Binaries that don't load. Each is a real library, linked by hand against what it should lack."""

import os
import sysconfig
from pathlib import Path

import bindings
import projects
import pytest
import toolchains
import torch
from harness import words

TORCH_LIBRARIES = Path(torch.__file__).parent / "lib"
MODULE = """\
#include <Python.h>
{code}
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "_encoder", nullptr, -1}};
PyMODINIT_FUNC PyInit__encoder() {{
  {body};
  return PyModule_Create(&definition);
}}
"""


@pytest.fixture
def link(env, gxx, tmp_path):
    def run(output, code, *flags):
        (tmp_path / "code.cpp").write_text(code)
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [gxx, "-shared", "-fPIC", "-Wl,--no-as-needed", "code.cpp", "-o", output, f"-L{tmp_path}", *flags]
        env.succeeds([*command, f"-I{sysconfig.get_path('include')}"], cwd=tmp_path)
        return output

    return run


@pytest.fixture
def module(env, link):
    def run(*flags, code="", body="", file="_encoder.so"):
        return link(env.site / file, MODULE.format(code=code, body=body), f"-L{TORCH_LIBRARIES}", "-lc10", *flags)

    return run


CHECK_FAIL = """\
#include <string>
namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&); }
void use() { c10::detail::torchCheckFail("", "", 0, std::string()); }
"""
REMOVED = "namespace at { void removed(long); }\nvoid more() { at::removed(1); }\n"


def test_tells_another_torch_from_the_other_abi(env, module):
    own, other = (
        f"-D_GLIBCXX_USE_CXX11_ABI={int(abi)}"
        for abi in (torch._C._GLIBCXX_USE_CXX11_ABI, not torch._C._GLIBCXX_USE_CXX11_ABI)
    )
    module(own, code=CHECK_FAIL)
    env.cuext("verify").ok()
    module(other, code=CHECK_FAIL)
    assert "undefined: c10::detail::torchCheckFail(" in words(env.cuext("verify").fails("cxx11-abi-mismatch"))
    module(other, code=CHECK_FAIL + REMOVED)
    evidence = env.cuext("verify").fails("torch-abi-mismatch")["evidence"]
    assert (evidence[0], "USE_CXX11_ABI" in evidence[1]) == ("undefined: at::removed(long)", True)


def test_a_binary_that_finds_its_symbols_in_another_torch(env, module, tmp_path):
    """An assertion in torch's headers leaves their path in a binary; here the path is put in by hand."""
    other = projects.write(tmp_path / "torch", {"version.py": "__version__ = '1.9.0'\n"})
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"
    module(abi, code=f'{CHECK_FAIL}const char* file = "{other}/include/c10/core/Device.h";')
    assert "which is torch 1.9.0" in words(env.cuext("verify").fails("torch-abi-mismatch"))
    file = module(abi, code=f'{CHECK_FAIL}const char* file = "{TORCH_LIBRARIES.parent}/include/c10/core/Device.h";')
    env.cuext("verify", "--strict").ok()
    os.utime(file, (0, 0))
    assert "installed anew" in words(env.cuext("verify").ok().finding("torch-abi-mismatch"))


def test_a_project_s_own_undefined_function_is_not_blamed_on_torch(env, module):
    module(code="namespace at { struct Tensor {}; }\nvoid draw(at::Tensor);\nvoid use() { draw({}); }")
    assert "undefined: draw(at::Tensor)" in words(env.cuext("verify").fails("import-failed"))


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("libtorch_cuda_cu.so", "torch-abi-mismatch"),
        ("libpython2.7.so.9", "torch-abi-mismatch"),
        ("libcudart.so.9.2", "cuda-runtime-missing"),
        ("libmesh.so.1", "library-missing"),
    ],
)
def test_a_missing_library(env, link, module, tmp_path, library, name):
    link(tmp_path / library, "int helper() { return 0; }", f"-Wl,-soname,{library}")
    module(f"-l:{library}", code="int helper();", body="helper()")
    assert library in words(env.cuext("verify").fails(name))
    env.cuext("verify", LD_LIBRARY_PATH=tmp_path).ok()


def test_finds_libraries_through_rpath_and_in_the_package(env, link, module):
    for name, folder in (("near", "pkg.libs"), ("loaded", "pkg/lib")):
        link(env.site / folder / f"lib{name}.so.1", f"int {name}() {{ return 0; }}", f"-Wl,-soname,lib{name}.so.1")
    libraries = [
        env.site / "pkg.libs/libnear.so.1",
        env.site / "pkg/lib/libloaded.so.1",
        "-Wl,-rpath,$ORIGIN/../pkg.libs",
    ]
    module(*libraries, code="int near(); int loaded();", body="near() + loaded()", file="pkg/_encoder.so")
    projects.write(env.site, {"pkg/__init__.py": "raise SystemExit('must not run')\n"})
    assert env.cuext("verify").module["name"] == "pkg._encoder"


@pytest.mark.parametrize(
    ("library", "version", "name"),
    [("libm.so.6", "GLIBC_2.999", "glibc-too-old"), ("libstdc++.so.6", "GLIBCXX_3.4.999", "libstdcxx-too-old")],
)
def test_a_symbol_version_from_a_newer_system(env, link, module, tmp_path, library, version, name):
    (tmp_path / "versions").write_text(f"{version} {{ global: *; }};")
    flags = ["-nostdlib", f"-Wl,-soname,{library},--version-script=versions"]
    module(
        "-nostdlib",
        link(tmp_path / "newer.so", "int novel() { return 0; }", *flags),
        code="int novel();",
        body="novel()",
    )
    summary = env.cuext("verify").fails(name)["summary"]
    assert f"needs {version}" in summary
    assert f"ends at {version[:-3]}" in summary


def test_a_binary_for_another_python(env, module, tmp_path):
    file = module(file="_encoder.cpython-27-x86_64-linux-gnu.so")
    assert str(file) in words(env.cuext("verify", bindings.encoder(tmp_path / "p")).fails("torch-abi-mismatch"))
    module(code='extern "C" void PyString_FromString();', body="PyString_FromString()")
    assert "another Python" in env.cuext("verify").fails("torch-abi-mismatch")["summary"]


def test_a_crash_costs_one_finding_and_spares_the_other_modules(env, module):
    module(body="abort()")
    module(file="pkg/_encoder.so")
    report = env.cuext("verify")
    assert "SIGABRT" in words(report.fails("import-crashed"))
    assert [each["name"] for each in report.modules] == ["_encoder", "pkg._encoder"]


@pytest.mark.slow
def test_a_hang_costs_the_time_limit(env, module):
    module(body="for (;;) sleep(1)")
    assert "hangs" in env.cuext("verify", CUEXT_PROBE_TIMEOUT=4).fails("import-crashed")["summary"]


def test_a_damaged_binary_is_found_without_a_project(env, module):
    file = module()
    file.write_bytes(file.read_bytes()[:-700])
    assert "truncated" in env.cuext("verify").fails("binary-unreadable")["summary"]


@pytest.mark.slow
def test_an_import_error_that_would_start_a_jit_build_and_meet_a_dead_lock(env, module, tmp_path):
    project, cache = bindings.encoder(tmp_path / "project"), tmp_path / "jit"
    module(code=REMOVED)
    report = env.cuext("verify", project, TORCH_EXTENSIONS_DIR=cache)
    report.fails("torch-abi-mismatch")
    assert "grid.py:3 catches the ImportError" in report.finding("silent-jit-build")["summary"]

    lock = projects.write(cache, {"_jit_encoder/lock": "", "_unrelated/lock": ""}) / "_jit_encoder/lock"
    with lock.open():  # as a running build has it
        env.cuext("verify", project, TORCH_EXTENSIONS_DIR=cache).fails("torch-abi-mismatch")
    finding = env.cuext("verify", project, TORCH_EXTENSIONS_DIR=cache).finding("jit-cache-stale")
    assert finding["severity"] == "error"
    assert env.cuext("verify", TORCH_EXTENSIONS_DIR=cache).ids("warning") == ["jit-cache-stale"] * 2
    env.apply_fix(finding)
    assert not lock.exists()


def test_a_repository_may_leave_a_module_to_the_jit(env, tmp_path):
    bindings.encoder(tmp_path / "encoder")
    assert "starts a JIT build" in words(env.cuext("verify", tmp_path).ok().finding("module-not-found"))
    env.cuext("verify", tmp_path / "encoder").fails("module-not-found")


@pytest.mark.skipif(not torch.__version__.startswith("2.11."), reason="these wheels are for torch 2.11")
def test_torchvision_and_torchaudio(env):
    own = toolchains.from_wheels("vision-0.26", "--no-deps", "torchvision==0.26.0", "torchaudio==2.11.0")
    report = env.cuext("verify", "--arch", "9.0", "--strict", PYTHONPATH=own).ok()
    assert {"torchvision._C", "torchaudio.lib._torchaudio"} <= {each["name"] for each in report.modules}
    assert report.json["calls"]["checked"] > 30
    older = env.cuext("verify", PYTHONPATH=toolchains.from_wheels("vision-0.24", "--no-deps", "torchvision==0.24.0"))
    assert set(older.ids("error")) == {"torch-abi-mismatch"}
    assert "asks for torch 2.9.0" in words(older.findings[0])
