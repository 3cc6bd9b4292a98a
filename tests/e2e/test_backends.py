"""What holds for every way of building: who needs CMake, and that each gets every repair."""

import projects
import pytest
import tiny
from harness import BINARY, snapshot, without_programs, words

LISTS = """
cmake_minimum_required(VERSION 3.20)
project(demo CXX)
add_library(_demo MODULE binding.cpp)
target_include_directories(_demo PRIVATE ${INCLUDE})
target_compile_definitions(_demo PRIVATE TORCH_EXTENSION_NAME=_demo)
set_target_properties(_demo PROPERTIES PREFIX "")
"""
AGED_HEADER = "#define TORCH_CHECK(condition) static_assert(condition)\nAT_CHECK(1 + 1 == 2);\n"


def with_cmake(folder, answer):
    tiny.project(folder, "_demo", answer)
    return projects.write(folder, {"setup.py": projects.CMAKE_SETUP, "CMakeLists.txt": LISTS})


@pytest.fixture
def no_cmake(env, tmp_path):
    return without_programs(tmp_path / "bin", env.variables["PATH"], lambda name: "cmake" in name)


def test_a_project_builds_with_no_cmake_on_the_machine(env, tmp_path, no_cmake):
    project = projects.plain(tmp_path / "project", answer=2201)
    variables = {"PATH": no_cmake, "CUEXT_TOOLCHAIN_DIR": tmp_path / "none"}
    assert "\ncmake          none" in env.succeeds([BINARY, "doctor", project], **variables).stdout
    report = env.cuext("build", project, **variables)
    assert not report.module["cached"] and env.evaluate_built(report) == "2201"


@pytest.mark.parametrize("command", ["doctor", "build"])
def test_a_project_that_runs_cmake_is_told_that_it_is_missing(env, tmp_path, no_cmake, command):
    project = with_cmake(tmp_path / "project", 2202)
    finding = env.cuext(command, project, PATH=no_cmake, CUEXT_TOOLCHAIN_DIR=tmp_path / "none").fails("cmake-missing")
    assert finding["fix"]["commands"][0].endswith("install cmake")


@pytest.mark.slow
def test_a_cmake_project_gets_the_repairs_of_sources(env, tmp_path):
    project = with_cmake(tmp_path, 2203)
    binding = '#include "aged.h"\n' + (project / "binding.cpp").read_text()
    projects.write(project, {"binding.cpp": binding, "aged.h": AGED_HEADER, "unused.cpp": AGED_HEADER})
    before = snapshot(project)

    report = env.cuext("build", project, "--install").ok()
    said = words(report.finding("removed-torch-api"))
    assert "aged.h:2" in said and "unused.cpp" not in said
    assert env.evaluate("_demo", "m.answer") == "2203" and snapshot(project) == before
    assert "removed-torch-api" in env.cuext("doctor", project).ids("warning")
    assert "+TORCH_CHECK(1 + 1 == 2);" in env.cuext("build", project, "--print-patch").json["patch"]

    env.cuext("verify", project).ok()
    projects.write(project, {"aged.h": AGED_HEADER + "// edited\n"})
    assert "aged.h" in env.cuext("verify", project).fails("stale-binary")["summary"]
    env.cuext("build", project, "--no-repair").fails("compile-failed")


def test_a_build_folder_still_compiles_after_the_launcher_s_settings_have_gone(env, tmp_path, gxx):
    projects.write(tmp_path, {"a.cpp": "int f() { return 1; }"})
    env.succeeds([BINARY, "internal-launch", tmp_path / "gone.json", gxx, "-c", "a.cpp", "-o", "a.o"], cwd=tmp_path)
    assert (tmp_path / "a.o").read_bytes().startswith(b"\x7fELF")
