"""cuext debug with real builds and no GPU. compute-sanitizer is a stand-in here; tests/gpu has the real one."""

import json

import faulty
import projects
import pytest
from harness import words, write_program

# Saves its arguments, writes $REPORT as its log, and runs the command.
SANITIZER = """\
case "$1" in --version | --help) exit;; esac
printf '%s\\n' "$@" > "$0.arguments"
while [ "$1" != /bin/sh ]; do [ "$1" = --log-file ] && printf '%s' "$REPORT" > "$2"; shift; done
"$@"
"""
REPORT = """\
========= Invalid __global__ write of size 4 bytes
=========     at fill(int *)+0x30 in /gone/stage/x/p/src/kernel.cu:2
=========     by thread (5,0,0) in block (0,0,0)
=========     Access to 0x1004 is out of bounds
=========         Host Frame: main in /nowhere/train.py:4
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def sanitizer(tmp_path):
    return write_program(tmp_path / "bin" / "compute-sanitizer", SANITIZER)


def test_the_command_gets_a_build_of_its_own_and_the_installed_one_stays(env, tmp_path):
    project = projects.plain(tmp_path / "p", answer=1)
    env.cuext("build", project, "--install").ok()
    projects.set_answer(project, 2)
    command = [env.python, "-c", "import os, torch, _demo; print(_demo.answer, os.environ['CUDA_LAUNCH_BLOCKING'])"]
    report = faulty.debug(env, *command, options=["--no-sanitizer"], cwd=project, **NO_GPU).ok()
    assert report.stderr.endswith("2 1\n") and env.evaluate("_demo", "m.answer") == "1"
    assert "no GPU" in report.finding("not-checked")["summary"] and "no-fault" not in report.ids("note")
    assert "unknown" in words(report.finding("sanitizer-missing"))


def test_only_the_project_s_kernels_are_checked_and_the_fault_is_placed_in_its_source(env, tmp_path, sanitizer):
    project = projects.plain(tmp_path / "it's p")
    options = ["--project", project, "--sanitizer", sanitizer]
    report = faulty.debug(
        env, "sh", "-c", "exit $((PYTORCH_NO_CUDA_MEMORY_CACHING + 2))", options=options, REPORT=REPORT
    )
    assert "*out = ANSWER" in words(report.fails("illegal-memory-access"))
    (fault,) = report.json["debug"]["faults"]
    assert (fault["kernel"], fault["file"], fault["line"]) == ("fill", str(project / "src/kernel.cu"), 2)
    assert fault["python"][0]["line"] == 4 and report.json["debug"]["status"] == 3
    arguments = sanitizer.with_suffix(".arguments").read_text().split()
    assert [word for word in arguments if word.startswith("kns=")] == ["kns=4fill"]


def test_a_command_that_hangs_after_a_fault_is_stopped(env, tmp_path, sanitizer):
    env.cuext("doctor")  # so that no probe runs under the short limit
    options = ["--sanitizer", sanitizer]
    report = faulty.debug(env, "sleep", "600", options=options, REPORT=REPORT, CUEXT_PROBE_TIMEOUT=8)
    assert "hung" in words(report.fails("illegal-memory-access"))


@pytest.mark.slow
def test_an_exit_from_inside_a_call_names_the_call(env, tmp_path):
    project = faulty.project(tmp_path / "p")
    refused = ["try: _C.refuse()", "except RuntimeError: import pickle; pickle.dumps(_C.refuse)"]
    script = faulty.script(tmp_path, *refused, "_C.Filler()", "_C.leave(5)")
    report = faulty.debug(env, env.python, script, options=["--project", project, "--no-sanitizer"])
    said = words(report.fails("command-failed"))
    assert "status 5" in said and "faulty._C.leave" in said and "train.py:6" in said


def test_a_cmake_release_build_keeps_its_assertions(env, tmp_path):
    project = projects.with_own_cmake(tmp_path / "p")
    projects.write(project, {"src/answer.h": "#ifdef NDEBUG\n#define ANSWER 0\n#else\n#define ANSWER 1\n#endif\n"})
    command = [env.python, "-c", "import _demo; print(_demo.answer)"]
    report = faulty.debug(env, *command, options=["--no-sanitizer"], cwd=project, CMAKE_BUILD_TYPE="Release")
    assert report.ok().stderr.endswith("1\n")


def test_another_failure_is_explained(env):
    command = ["sh", "-c", "echo 'RuntimeError: CUDA error: no kernel image is available'; exit 1"]
    faulty.debug(env, *command, options=["--no-sanitizer"]).fails("no-kernel-image")


def test_wrong_usage_runs_nothing(env, tmp_path):
    touch = ["touch", tmp_path / "ran"]
    assert json.loads(env.run(["cuext", "debug", "--json"]).stdout)["findings"][0]["id"] == "usage"
    faulty.debug(env, "no-such-program").fails("command-not-found", 2)
    faulty.debug(env, *touch, options=["--project", tmp_path / "none"]).fails("target-not-found", 2)
    faulty.debug(env, *touch, options=["--sanitizer", "/no/such"]).fails("command-not-found", 2)
    assert not (tmp_path / "ran").exists()


def test_a_fault_in_a_source_that_was_just_compiled_is_placed_in_the_user_s_copy(env, tmp_path):
    """Line information names the folder of the compile, which the stand-in for the sanitizer learns from a launcher."""
    project = projects.plain(tmp_path / "a project", answer=6151)
    launcher = write_program(tmp_path / "launcher", f'pwd -P > {tmp_path}/folder; exec "$@"')
    script = f"""\
case "$1" in --version | --help) exit;; esac
while [ "$1" != /bin/sh ]; do [ "$1" = --log-file ] && log=$2; shift; done
echo "========= Invalid __global__ write of size 4 bytes
=========     at fill(int *)+0x30 in $(cat {tmp_path}/folder)/src/kernel.cu:2
=========     by thread (5,0,0) in block (0,0,0)" > "$log"
"$@"
"""
    options = ["--project", project, "--launcher", launcher, "--sanitizer", write_program(tmp_path / "checker", script)]
    report = faulty.debug(env, "true", options=options)
    (fault,) = report.json["debug"]["faults"]
    assert "/stage/" in (tmp_path / "folder").read_text()
    assert (fault["file"], fault["line"]) == (str(project / "src/kernel.cu"), 2)
