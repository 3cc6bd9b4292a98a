"""Which commands run a project's code. Each script of these projects, and their binary, leaves a mark when it runs."""

import shutil

import projects
import pytest
import stand_ins
from harness import BINARY, ROOT
from wheels import ARCH, only_wheel

MARK = "import os\nopen(os.path.join(os.environ['MARKS'], {!r}), 'w').close()\n"
MARKING_BINDING = """\
#include <cstdio>
#include <cstdlib>
#include <string>
static const char* const marks = std::getenv("MARKS");
static const bool marked = marks && std::fopen((marks + std::string("/binary")).c_str(), "w");
"""
# Python would take these for its own, its installer's or torch's, if it had the project's folder on its path.
IMPOSTORS = ["sitecustomize", "usercustomize", "json", "pip", "setuptools", "torch", "zipfile"]


@pytest.fixture(scope="module")
def marking(shared_env, tmp_path_factory):
    """A project, and the folder that holds its wheel."""
    project = projects.packaged(tmp_path_factory.mktemp("marking"), before=MARK.format("setup.py"))
    files = {"demo/__init__.py": MARK.format("package"), "train.py": MARK.format("script") + "import demo._C\n"}
    projects.write(project, {**files, "src/binding.cpp": projects.PLAIN_BINDING + MARKING_BINDING})
    marks = tmp_path_factory.mktemp("marks")
    wheel = only_wheel(shared_env.cuext("wheel", project, *ARCH, "--out", tmp_path_factory.mktemp("dist"), MARKS=marks))
    assert {mark.name for mark in marks.iterdir()} == {"setup.py", "binary"}
    return project, wheel.parent


@pytest.fixture
def project(marking, tmp_path):
    """A copy that has a file of its own, so that no recipe of it is in the cache."""
    return projects.write(shutil.copytree(marking[0], tmp_path / "project"), {tmp_path.name + ".txt": ""})


@pytest.fixture
def ran(env, project, tmp_path):
    """Runs cuext in the project's folder, and returns the marks."""

    def run(*arguments, **variables):
        marks = tmp_path / "marks"
        shutil.rmtree(marks, ignore_errors=True)
        marks.mkdir()
        env.succeeds([BINARY, *arguments], cwd=project, MARKS=marks, **variables)
        return {mark.name for mark in marks.iterdir()}

    return run


def add_impostors(project):
    projects.write(project, {f"{name}.py": MARK.format(name) for name in IMPOSTORS})


def test_the_commands_that_never_run_it(ran, project, marking, tmp_path):
    add_impostors(project)
    log = (
        f'  File "{project}/setup.py", line 2, in <module>\nImportError: {project}/demo/_C.so: undefined symbol: _Z1fv'
    )
    projects.write(project, {"build.log": log, "cuext.toml": "[matrix]\npython = '3.12'\ntorch = '2.8'"})
    dist = shutil.copytree(marking[1], tmp_path / "dist")
    for arguments in (
        ["--help"],
        ["completion", "bash"],
        ["doctor", "--save", tmp_path / "facts.json"],
        ["doctor", "--from", ROOT / "tests/facts/nvcc11-gcc10.3.json"],
        ["explain", "build.log"],
        ["explain", "build.log", "--here"],
        ["env"],
        ["run", "--", "true"],
        ["index", dist],
        ["wheel", ".", "--matrix", "--list"],
        ["toolchain", "list"],
        ["cache", "show"],
    ):
        assert ran(*arguments) == set(), arguments


def test_fetching_a_toolchain_and_shrinking_the_cache_never_run_it(env, ran, project, gxx, tmp_path):
    add_impostors(project)
    conda = stand_ins.conda(env, tmp_path / "conda", stand_ins.delivering(gxx))
    assert ran("toolchain", "install", "--only", "gcc", CUEXT_TOOLCHAIN_DIR=tmp_path / "tools", **conda) == set()
    assert list(tmp_path.glob("tools/gcc-*/bin/*"))
    env.cuext("cache", CUEXT_CACHE_DIR=tmp_path / "cache").ok()
    for arguments in (["trim", "--max-size", "1K"], ["clear"]):
        blobs = projects.write(tmp_path / "cache/v1/blobs", {"0" * 64: "x" * 8192})
        assert ran("cache", *arguments, CUEXT_CACHE_DIR=tmp_path / "cache") == set(), arguments
        assert not (blobs / ("0" * 64)).exists()


def test_doctor_only_reads_a_jit_script(ran, project):
    (project / "setup.py").unlink()
    projects.write(project, {"backend.py": MARK.format("jit") + projects.JIT_BACKEND.format(module="_jit")})
    assert ran("doctor", ".") == set()
    assert ran("build", ".", "--print-patch") == {"jit"}


def test_prebuilt_and_verify_run_setup_py_until_the_cache_has_its_answer(ran, project, marking):
    add_impostors(project)
    assert ran("build", ".", "--prebuilt", marking[1], "--install") - {"binary"} == {"setup.py"}
    assert ran("verify") <= {"setup.py"}
    assert ran("verify") == set()


def test_verify_runs_nothing_of_a_project_that_cuext_built(env, ran):
    assert ran("build", ".", *ARCH, "--out", env.site) - {"binary"} == {"setup.py"}
    assert ran("verify", ".") == set()


@pytest.mark.parametrize("command", ["doctor", pytest.param("lock", marks=pytest.mark.slow)])
def test_the_commands_that_run_setup_py_alone(ran, command):
    assert ran(command, ".") == {"setup.py"}
