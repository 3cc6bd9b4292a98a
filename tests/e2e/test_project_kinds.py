"""Repositories, JIT scripts, and projects that drive their own CMake."""

import os
import pty
import re
import subprocess

import projects
import pytest
from harness import BINARY, SITE, snapshot, words


def test_a_repository_s_root_builds_every_extension_on_one_pool(env, tmp_path):
    root = tmp_path / "root"
    projects.plain(root / "submodules" / "it's", answer=2001)
    projects.write(root / "submodules" / "it's", {"backend.py": projects.JIT_BACKEND.format(module="_twin")})
    projects.jit(root / "encoder", answer=2002)
    unused = "from torch.utils.cpp_extension import load\ndef plugin(name, sources):\n    return load(name, sources)\n"
    pure = "from setuptools import setup\nsetup(name='pure')\n"
    projects.write(root, {"setup.py": pure, "train.py": "import torch\ntorch.load('x')\n", "ops/plugin.py": unused})
    before = snapshot(root)
    report = env.cuext("build", root, "--install").ok()
    assert [module["name"] for module in report.modules] == ["_demo", "_jit"]
    assert report.stderr.count("running ") == 1 and snapshot(root) == before
    assert "ops" in report.finding("no-extension")["summary"]
    assert env.evaluate("_demo, _jit", "_demo.answer, m.answer, m.label") == "2001 2002 jit"
    env.cuext("verify", root).ok()
    projects.set_answer(root / "encoder", 1)
    assert "_jit" in env.cuext("verify", root).fails("stale-binary")["summary"]


def test_a_script_that_loads_only_when_asked_and_imports_from_its_package(env, tmp_path):
    backend = """
    import torch.utils.cpp_extension as builder
    from .paths import SOURCES
    def get_backend(verbose=False):
        module = builder.load("_lazy", SOURCES, verbose=verbose)
        raise SystemExit("nothing after load() is run")
    """
    paths = "import glob, os\nSOURCES = sorted(glob.glob(os.path.dirname(__file__) + '/src/*.c*'))\n"
    projects.write(projects.jit(tmp_path), {"backend.py": backend, "paths.py": paths, "__init__.py": "import absent\n"})
    assert env.cuext("build", tmp_path / "backend.py").module["name"] == "_lazy"


def test_a_script_that_imports_another_which_also_loads(env, tmp_path):
    model = "from . import backend as first\n" + projects.JIT_BACKEND.format(module="_second")
    projects.write(projects.jit(tmp_path), {"model.py": model})
    assert [module["name"] for module in env.cuext("build", tmp_path).ok().modules] == ["_jit", "_second"]


def test_a_script_needs_only_the_packages_that_it_uses_before_it_loads(env, tmp_path):
    imports = "import absent.sub as sub\nfrom lacking.deep import name\nfrom gone import *\n"
    fallback = "try:\n    import _jit\nexcept ImportError:\n    pass\nelse:\n    raise SystemExit(1)\n"
    backend = projects.JIT_BACKEND.format(module="_jit")
    projects.write(projects.jit(tmp_path), {"backend.py": imports + fallback + backend})
    assert env.cuext("build", tmp_path).module["name"] == "_jit"
    for use in ("name()", "flags = ['-DX'] if name.debug else []", "f'-I{name}'"):
        projects.write(tmp_path, {"backend.py": f"{imports}{use}\n{backend}"})
        assert "No module named 'lacking'" in env.cuext("build", tmp_path).fails("setup-failed")["summary"]


def test_a_project_that_drives_its_own_cmake(env, tmp_path):
    before = snapshot(projects.with_own_cmake(tmp_path, answer=2003))
    report = env.cuext("build", tmp_path, "--install").ok()
    assert {"cxx-standard-too-old", "arch-unsupported-by-nvcc"} <= set(report.ids("warning"))
    assert env.evaluate("_demo", "m.answer") == "2003" and snapshot(tmp_path) == before
    assert env.cuext("verify", tmp_path).module["fingerprint"] == report.module["fingerprint"]
    assert env.cuext("build", tmp_path).module["cached"]

    projects.write(tmp_path, {"src/answer.h": "#define ANSWER undeclared_name\n"})
    assert "src/answer.h" in env.cuext("verify", tmp_path).fails("stale-binary")["summary"]
    finding = env.cuext("build", tmp_path).fails("compile-failed")
    assert finding["evidence"][0].startswith(f"{tmp_path}/src/kernel.cu(2)") and len(words(finding)) < 1000


@pytest.mark.slow
def test_a_vendored_pybind11_that_is_too_old_for_this_python(env, tmp_path):
    """Two lines of its version stand in for it."""
    lists = """
    cmake_minimum_required(VERSION 3.20)
    project(demo CXX)
    add_library(_demo MODULE a.cpp)
    target_include_directories(_demo PRIVATE pybind11/include ${INCLUDE})
    set_target_properties(_demo PROPERTIES PREFIX "" CXX_STANDARD 17)
    """
    version = "#define PYBIND11_VERSION_MAJOR 2\n#define PYBIND11_VERSION_MINOR 6\n"
    files = {
        "setup.py": projects.CMAKE_SETUP,
        "CMakeLists.txt": lists,
        "a.cpp": '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(_demo, m) { m.attr("v") = PYBIND11_VERSION_MAJOR; }',
        "pybind11/include/pybind11/pybind11.h": "#error too old\n",
        "pybind11/include/pybind11/detail/common.h": version,
    }
    report = env.cuext("build", projects.write(tmp_path, files), "--install")
    if env.evaluate("sys", "m.version_info < (3, 11)") == "True":
        report.fails("compile-failed")
        return
    assert report.ok().ids("warning") == ["pybind11-too-old"]
    torchs = (SITE / "torch/include/pybind11/detail/common.h").read_text()
    assert f"#define PYBIND11_VERSION_MAJOR {env.evaluate('_demo', 'm.v')}" in torchs


def test_the_longest_file_starts_first_and_a_terminal_shows_the_time(env, tmp_path):
    projects.plain(tmp_path, answer=2004, sources=["src/binding.cpp", "src/kernel.cu", "src/long.cu"])
    projects.write(tmp_path, {"src/long.cu": "".join(f"__global__ void k{i}() {{}}\n" for i in range(200))})
    screen, terminal = pty.openpty()
    variables = {**env.variables, "TERM": "xterm"}
    with subprocess.Popen(
        [BINARY, "build", tmp_path, "-j1"], env=variables, stdout=subprocess.DEVNULL, stderr=terminal
    ):
        os.close(terminal)
        shown = b""
        try:
            while block := os.read(screen, 4096):
                shown += block
        except OSError:  # the other end has closed
            os.close(screen)
    assert re.findall(rb"compiled (\S+)", shown)[0] == b"src/long.cu"
    assert re.search(rb"\r\x1b\[K +\d+ s  \[0/\d\] long.cu", shown)
