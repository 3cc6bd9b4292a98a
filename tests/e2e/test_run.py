"""cuext run and cuext env, with real shells and builders."""

import json
import signal
from pathlib import Path

import projects
import pytest
import toolchains
import torch
from harness import BINARY, PRINT_VARIABLES, snapshot, write_program


@pytest.fixture
def hostile():
    """Variables under which no builder works by itself."""
    refused = toolchains.gxx("16")
    return {"CC": refused, "CXX": refused, "NVCC_APPEND_FLAGS": f"-ccbin {refused}", "CUDA_HOME": "/no/cuda"}


def test_the_command_keeps_its_arguments_streams_and_status(env):
    script = 'printf "%s|" "$@"; echo complaint >&2; exit 7'
    process = env.run([BINARY, "run", "--", "sh", "-c", script, "sh", "--json", "a b", "--", "$HOME", ""])
    assert (process.returncode, process.stdout) == (7, "--json|a b|--|$HOME||")
    assert process.stderr.endswith("complaint\n")
    assert env.run([BINARY, "run", "--", "sh", "-c", "kill $$"]).returncode == -signal.SIGTERM


def test_what_cannot_be_run(env, tmp_path):
    process = env.run([BINARY, "run", "--", "no-such-program"])
    assert process.returncode == 127 and "error[command-not-found]" in process.stderr
    env.cuext("run").fails("usage", 2)
    assert env.run([BINARY, "run", "touch", tmp_path / "ran"]).returncode == 2
    assert env.run([BINARY, "run", "--nvcc", "/no/nvcc", "--", "touch", tmp_path / "ran"]).returncode == 1
    assert not (tmp_path / "ran").exists()


def test_a_failing_env_gives_the_shell_nothing_to_evaluate(env):
    for arguments in (["--nvcc", "/no/nvcc"], ["--shell", "csh"]):
        process = env.run([BINARY, "env", *arguments])
        assert process.returncode != 0 and process.stdout == "" and "error[" in process.stderr


@pytest.mark.parametrize(
    "shell",
    [["sh", "-c", 'eval "$(cuext env -j3)"; "$@"', "sh"], ["fish", "-N", "-c", "cuext env -j3 | source; $argv"]],
)
def test_env_gives_a_shell_what_run_gives_a_command(env, gxx, tmp_path, shell):
    odd = f"{tmp_path}/it's $(touch hacked); \\ é"
    home = projects.write(tmp_path / "home", {".profile": "", ".config/fish/config.fish": ""})
    variables = {"LIBRARY_PATH": odd, "NVCC_PREPEND_FLAGS": f"-ccbin={gxx}", "HOME": home}
    variables.update(XDG_DATA_HOME=tmp_path / "fish", XDG_CACHE_HOME=tmp_path / "fish")
    before = snapshot(home)
    wanted = env.cuext("env", "-j3", **variables).ok().json["environment"]
    assert snapshot(home) == before
    assert (wanted["MAX_JOBS"], wanted["NVCC_PREPEND_FLAGS"]) == ("3", None) and odd in wanted["LIBRARY_PATH"]
    for command in (shell, [BINARY, "run", "-j3", "--"]):
        seen = json.loads(env.run([*command, *PRINT_VARIABLES], **variables).stdout)
        assert {name: seen.get(name) for name in wanted} == wanted
    assert not (env.cwd / "hacked").exists()


@pytest.mark.parametrize("installer", [pytest.param(["python", "-m", "pip"], marks=pytest.mark.slow), ["uv", "pip"]])
def test_installers_build_with_the_pairing(env, nvcc, tmp_path, hostile, installer):
    command = [*installer, "install", "--no-build-isolation", "--no-cache", projects.plain(tmp_path)]
    path = f"{nvcc.parent}:{env.variables['PATH']}"
    env.succeeds([BINARY, "run", "--python", env.python, "--", *command], PATH=path, **hostile)
    assert env.evaluate("_demo", "m.answer") == "42"


@pytest.mark.slow
def test_torch_s_jit_builds_with_a_toolkit_from_wheels_and_a_gcc_newer_than_python_s_libstdcxx(env, tmp_path):
    if int(torch.version.cuda.split(".")[0]) < 13:
        pytest.skip("wheels before CUDA 13 hold no nvcc")
    projects.write(projects.plain(tmp_path), {"src/answer.h": projects.NEEDS_NEW_LIBSTDCXX})
    script = (
        "from torch.utils.cpp_extension import load; print(load('demo', ['src/binding.cpp', 'src/kernel.cu']).answer)"
    )
    tools = ["--nvcc", toolchains.nvcc(torch.version.cuda), "--host-compiler", toolchains.gxx("15")]
    command = [BINARY, "run", *tools, "--", env.python, "-E", "-c", script]  # -E: without cuext's hook
    process = env.run(command, cwd=tmp_path, TORCH_EXTENSIONS_DIR=tmp_path / "jit", LIBRARY_PATH=None)
    assert process.stdout.splitlines()[-1:] == ["42"], process.stdout + process.stderr


def test_cmake_builds_with_the_pairing(env, tmp_path, hostile):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(demo C CXX CUDA)\nadd_library(demo src/kernel.cu)\n"
    projects.write(projects.plain(tmp_path), {"CMakeLists.txt": lists})
    script = write_program(tmp_path / "make", "cmake -GNinja -B out . && cmake --build out --verbose")
    process = env.run([BINARY, "run", "--arch", "8.6", "--", script], cwd=tmp_path, **hostile)
    assert process.returncode == 0 and "code=[sm_86]" in process.stdout, process.stdout + process.stderr


def test_a_jit_load_gets_the_repaired_module_that_build_has_cached(env, tmp_path):
    package = projects.jit(tmp_path / "encoder", answer=3001)
    built = env.cuext("build", package).module
    script = "from encoder import backend; import _jit; print(backend.answer, _jit.label, backend.__file__)"
    process = env.run([BINARY, "run", "--", env.python, "-B", "-c", script], cwd=tmp_path)
    assert process.stdout.split()[:2] == ["3001", "jit"] and "compiled" not in process.stderr, process.stderr
    assert Path(process.stdout.split()[2]).read_bytes() == Path(built["path"]).read_bytes()

    projects.set_answer(package, "undeclared_name")
    process = env.run([BINARY, "run", "--", env.python, "-B", "-c", script], cwd=tmp_path)
    assert "RuntimeError: Error building extension '_jit'\nerror[compile-failed]" in process.stderr


def test_a_source_that_changes_between_two_loads_of_one_process(env, tmp_path):
    script = """
    from torch.utils.cpp_extension import load
    for value in (3002, 3003, 3003):
        open("src/kernel.cu", "w").write(f"int answer() {{ return {value}; }}")
        print(load("twice", ["src/binding.cpp", "src/kernel.cu"]).answer)
    """
    projects.write(projects.plain(tmp_path), {"train.py": script})
    process = env.run([BINARY, "run", "--", env.python, "train.py"], cwd=tmp_path, TORCH_EXTENSIONS_DIR=tmp_path / "j")
    assert process.stdout.split() == ["3002", "3003", "3003"], process.stderr


@pytest.mark.parametrize("ninja", [True, False])
def test_pip_gets_the_flag_repairs_and_narrow_headers(env, tmp_path, ninja):
    flags = "extra_compile_args={'cxx': ['-std=c++14'], 'nvcc': ['-gencode=arch=compute_30,code=sm_30']}"
    sources = ["src/binding.cpp", "src/kernel.cu", "src/narrow.cpp"]
    projects.plain(
        tmp_path, sources=sources, extension=flags, command=f"BuildExtension.with_options(use_ninja={ninja})"
    )
    narrow = "#include <torch/extension.h>\n#ifndef AT_PER_OPERATOR_HEADERS\n#error full headers\n#endif\n"
    projects.write(tmp_path, {"src/narrow.cpp": narrow})
    pip = [env.python, "-m", "pip", "install", "-v", "--no-build-isolation", tmp_path]
    process = env.succeeds([BINARY, "run", "--", *pip])
    assert "warning[cxx-standard-too-old]" in process.stderr and "warning[arch-unsupported-by-nvcc]" in process.stderr
    assert env.evaluate("_demo", "m.answer") == "42"


def test_the_hook_hides_no_sitecustomize_and_leaves_no_trace_on_the_path(env, tmp_path):
    projects.write(tmp_path, {"sitecustomize.py": "MARK = 'theirs'\n"})
    script = "import sys, sitecustomize; print(sitecustomize.MARK, sys.path[1], 'torch' in sys.modules)"
    nested = [BINARY, "run", "--", BINARY, "run", "--", env.python, "-c", script]
    assert env.run(nested, PYTHONPATH=tmp_path).stdout.split() == ["theirs", str(tmp_path), "False"]
