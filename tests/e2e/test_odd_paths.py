"""Paths that a shell, CMake or Ninja would read as more than text. If one does, a file named `hit` appears."""

import json
import shutil

import projects
import pytest
import stand_ins
import toolchains
from harness import BINARY, PRINT_VARIABLES, Environment, words, write_program

ODD = "a b'c\"d;$(touch hit)$HOME&é日"


@pytest.fixture
def odd(tmp_path):
    (tmp_path / ODD).mkdir()
    yield tmp_path / ODD
    assert not list(tmp_path.rglob("hit"))


def answer(env, folder):
    return env.evaluate("_demo", "m.answer", cwd=folder)


@pytest.mark.slow
def test_sources_headers_and_flags_beside_the_project(env, odd):
    """The stage has a plain path, but nvcc follows its links to the real one."""
    flags = ["-isystem", f"../{ODD}", "-include", f"../{ODD}/{ODD}.h"]
    extension = f"extra_compile_args={{'cxx': [], 'nvcc': {flags!r}}}"
    project = projects.plain(odd / "project", sources=["src/binding.cpp", "../common/kernel.cu"], extension=extension)
    kernel = "#include <tens.h>\n__device__ char name[] = __FILE__;\n"
    files = {
        "common/kernel.cu": kernel + projects.PLAIN_KERNEL,
        "common/answer.h": "#define ANSWER (TENS + ONES)\n",
        f"{ODD}/tens.h": "#define TENS 7300\n",
        f"{ODD}/{ODD}.h": "#define ONES 1\n",
    }
    projects.write(odd, files)
    env.cuext("build", project, "--out", odd / "out", TMPDIR=odd).ok()
    assert answer(env, odd / "out") == "7301"
    projects.write(odd, {f"{ODD}/{ODD}.h": "#define ONES 2\n"})
    finding = env.cuext("verify", project, PYTHONPATH=odd / "out").fails("stale-binary")
    env.apply_fix(finding, PYTHONPATH=odd / "out")
    assert answer(env, odd / "out") == "7302"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags"), [(ODD, ["--line-info"]), ("back\\slash `touch hit` %s *", [])], ids=["quotes", "backslash"]
)
def test_the_name_of_a_source(env, odd, name, flags):
    project = projects.plain(odd, sources=["src/binding.cpp", f"src/{name}.cu"])
    (project / "src/kernel.cu").rename(project / f"src/{name}.cu")
    assert env.evaluate_built(env.cuext("build", project, *flags)) == "42"
    projects.write(project, {f"src/{name}.cu": "int broken = undeclared_name;\n"})
    assert f"{project}/src/{name}.cu" in words(env.cuext("build", project, *flags).fails("compile-failed"))


@pytest.mark.slow
def test_a_name_that_nvcc_cannot_take_is_refused_in_those_words(env, tmp_path):
    project = projects.plain(tmp_path, sources=["src/binding.cpp", 'src/a">.cu'])
    (project / "src/kernel.cu").rename(project / 'src/a">.cu')
    assert "nvcc can't take a path" in words(env.cuext("build", project).fails("compile-failed"))


@pytest.fixture
def odd_tools(odd, nvcc, gxx):
    """No link leads this nvcc back to a plain folder."""
    compiler = write_program(odd / "gcc/g++", f'exec {gxx} "$@"')
    return ["--nvcc", stand_ins.moved_toolkit(nvcc, odd / "cuda"), "--host-compiler", compiler]


@pytest.mark.slow
def test_a_toolchain(env, odd, odd_tools):
    report = env.cuext("build", projects.plain(odd / "project"), *odd_tools, "--out", odd / "out").ok()
    assert report.pairing["nvcc"]["path"] == str(odd_tools[1]) and answer(env, odd / "out") == "42"


@pytest.mark.slow
def test_everything_at_once_for_each_shell_and_a_wheel(odd, odd_tools, torch_packages, pip_package):
    env = Environment(odd / "env", [torch_packages, pip_package], odd / "cache")
    env.variables.update(TMPDIR=odd, HOME=odd)
    (odd / "bin").mkdir()
    program = shutil.copy(BINARY, odd / "bin")
    project = projects.plain(odd / "project")
    for command in (["build", "--install"], ["wheel", "--arch", "8.6", "--out", odd / "dist"], ["lock"]):
        env.report([program, *command, project, *odd_tools, "--json"]).ok()
    env.cuext("verify", project).ok()
    env.cuext("index", odd / "dist").ok()
    wanted = env.report([program, "env", "-j2", *odd_tools, "--json"]).ok().json["environment"]
    for shell in filter(shutil.which, ["sh", "bash", "zsh", "fish"]):
        script = odd / "script"
        script.write_text(env.run([program, "env", "-j2", *odd_tools, "--shell", shell]).stdout)
        line = ["-N", "-c", "source $SCRIPT; $argv"] if shell == "fish" else ["-c", '. "$SCRIPT"; "$@"', shell]
        seen = json.loads(env.run([shell, *line, *PRINT_VARIABLES], SCRIPT=script).stdout)
        assert {name: seen.get(name) for name in wanted} == wanted, shell
    plain = projects.plain(odd.parent / "plain")
    process = env.run([program, "run", *odd_tools, "--", "nvcc", "-c", "src/kernel.cu"], cwd=plain)
    assert process.returncode == 0 and (plain / "kernel.o").exists(), process.stderr


@pytest.mark.slow
def test_a_real_gcc_and_nvcc_from_packages(env, odd):
    for name, program in {"gcc": toolchains.gxx("12"), "cuda": toolchains.nvcc("13.0")}.items():
        shutil.copytree(program.parents[1], odd / name, symlinks=True)
    tools = ["--nvcc", odd / "cuda/bin/nvcc", "--host-compiler", odd / "gcc/bin" / toolchains.gxx("12").name]
    env.cuext("build", projects.plain(odd / "plain"), *tools, "--out", odd / "out").ok()
    assert answer(env, odd / "out") == "42"
    for name in ("gcc", "cuda"):
        shutil.rmtree(odd / name)


@pytest.mark.parametrize("action", ["-c", "-ptx"])
def test_the_launcher_in_an_odd_folder(env, odd, action):
    """It compiles the first by itself, and passes the second on."""
    project = projects.write(
        projects.plain(odd), {"src/answer.h": "#include <value.h>\n", "inc/value.h": "#define ANSWER 1\n"}
    )
    nvcc = env.cuext("env").ok().json["environment"]["CUDA_NVCC_EXECUTABLE"]
    command = [BINARY, "run", "--", nvcc, action, f"-I{odd}/inc", project / "src/kernel.cu", "-o", odd / "result"]
    process = env.run(command, cwd=odd)
    assert process.returncode == 0 and b"fill" in (odd / "result").read_bytes(), process.stderr
    assert "[path-not-plain]" in process.stderr


@pytest.mark.slow
@pytest.mark.parametrize("builder", ["pip", "jit", "own-cmake", "cmake"])
def test_other_builders(env, odd, builder):
    project = odd.parent / "a b'c&é日" if builder == "cmake" else odd / "project"  # CMake itself takes no more
    if builder == "own-cmake":
        env.cuext("build", projects.with_own_cmake(project, answer=7310), "--install").ok()
        assert env.evaluate("_demo", "m.answer") == "7310"
        return
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(demo CXX CUDA)\nadd_library(demo src/kernel.cu)\n"
    projects.write((projects.jit if builder == "jit" else projects.plain)(project), {"CMakeLists.txt": lists})
    command = {
        "pip": [env.python, "-m", "pip", "install", "--no-build-isolation", "--no-cache", "."],
        "jit": [env.python, "-B", "backend.py"],
        "cmake": ["sh", "-c", "cmake -GNinja -B out . && cmake --build out"],
    }[builder]
    env.succeeds([BINARY, "run", "--", *command], cwd=project)
