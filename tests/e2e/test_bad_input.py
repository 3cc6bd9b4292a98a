import signal
import subprocess
from pathlib import Path

import projects
import pytest
from faults import wait_until
from harness import BINARY, words

COMMANDS = ["doctor", "build", "verify"]


@pytest.mark.parametrize(
    "arguments", [[], ["biuld"], ["build"], ["build", "x", "--instal"], ["doctor", "--jobs", "0"], ["verify", "a", "b"]]
)
def test_wrong_usage(env, arguments):
    env.cuext(*arguments).fails("usage", 2)


def test_a_mistyped_name_gets_the_nearest(env):
    assert "cuext build" in env.cuext("biuld").fails("usage", 2)["fix"]["text"]
    assert "hash-encoder" in env.cuext("build", "hash_encodr").fails("target-not-found", 2)["fix"]["text"]
    (env.cwd / "cuext.toml").write_text('archs = "8.6"\n')
    assert "did you mean arch?" in env.cuext("doctor").fails("config-invalid", 2)["summary"]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_such_folder(env, command):
    assert "no/such folder" in env.cuext(command, "no/such folder").fails("target-not-found", 2)["summary"]


def test_a_folder_with_nothing_to_build(env, tmp_path):
    env.cuext("build", projects.write(tmp_path, {"train.py": "import torch\n"})).fails("no-extension", 2)


def test_a_launcher_or_a_size_that_is_none(env, tmp_path):
    env.cuext("build", projects.plain(tmp_path), "--launcher", "no-such-cache").fails("command-not-found", 2)
    env.cuext("build", tmp_path, CUEXT_CACHE_SIZE="lots").fails("usage", 2)
    env.cuext("cache", "trim", "--max-size", "1.2.3G").fails("usage", 2)


@pytest.mark.parametrize("setup", ["", "from setuptools import setup\nsetup(name='pure')\n"])
def test_a_setup_py_with_no_extension(env, tmp_path, setup):
    env.cuext("build", projects.write(tmp_path, {"setup.py": setup})).fails("no-extension", 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("raise RuntimeError('no GPU of that kind')", "RuntimeError: no GPU of that kind"),
        ("import not_installed", "not_installed"),
        ("def f(:", "SyntaxError"),
        ("import sys; sys.exit('set DATA_ROOT first')", "set DATA_ROOT first"),
        ("input('continue? ')", "EOFError"),
    ],
)
def test_a_failing_setup_py_is_traced_to_its_line(env, tmp_path, line, message):
    finding = env.cuext("build", projects.write(tmp_path, {"setup.py": f"x = 1\n{line}\n"})).fails("setup-failed")
    assert message in finding["summary"]
    assert f"at {tmp_path}/setup.py:2" in finding["evidence"]


def test_a_crashing_setup_py(env, tmp_path):
    projects.write(tmp_path, {"setup.py": "import os\nos.abort()\n"})
    assert "signal 6" in env.cuext("build", tmp_path).fails("setup-failed")["summary"]


def hanging_project(tmp_path):
    """Return it, and the file in which it leaves the process id of a child that ignores SIGTERM."""
    marker = tmp_path / "pid"
    script = f"trap '' TERM; echo $$ > {marker}.new; mv {marker}.new {marker}; exec sleep 600"
    setup = f"import subprocess\nsubprocess.run(['sh', '-c', {script!r}])\n"
    return projects.write(tmp_path / "project", {"setup.py": setup}), marker


def has_ended(marker):
    try:
        return " Z " in Path("/proc", marker.read_text().strip(), "stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_hanging_setup_py_is_stopped_with_its_children(env, tmp_path):
    project, marker = hanging_project(tmp_path)
    finding = env.cuext("build", project, "--setup-timeout", "3").fails("setup-timeout")
    assert "3 s" in finding["summary"]
    assert f"at {project}/setup.py:2" in finding["evidence"]
    assert wait_until(lambda: has_ended(marker))


def test_ctrl_c_leaves_no_process_and_no_work_folder(env, tmp_path, cache):
    project, marker = hanging_project(tmp_path)
    before = set(cache.glob("v1/work/*"))
    default_action = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([BINARY, "build", project], env=env.variables, preexec_fn=default_action) as process:
        assert wait_until(marker.exists)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert wait_until(lambda: has_ended(marker))
    assert set(cache.glob("v1/work/*")) <= before


def test_an_own_build_that_leaves_no_module(env, tmp_path):
    setup = projects.CMAKE_SETUP.replace("subprocess.check_call", "print")
    env.cuext("build", projects.write(tmp_path, {"setup.py": setup})).fails("setup-unsupported")


def test_a_missing_source(env, tmp_path):
    (projects.plain(tmp_path) / "src/kernel.cu").unlink()
    assert f"{tmp_path}/src/kernel.cu" in env.cuext("build", tmp_path).fails("source-missing")["summary"]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_torch(bare_env, command):
    finding = bare_env.cuext(command, "hash-encoder").fails("torch-missing")
    assert finding["fix"]["commands"][0].endswith(" torch")


def test_a_torch_that_does_not_import(bare_env):
    projects.write(bare_env.site, {"torch/__init__.py": "raise ImportError('libcudnn.so.9: cannot open')\n"})
    assert "libcudnn.so.9" in words(bare_env.cuext("build", "hash-encoder").fails("torch-broken"))


@pytest.mark.parametrize("command", ["doctor", "build"])
@pytest.mark.parametrize(
    ("flag", "value", "name"),
    [
        ("--nvcc", "/no/such/nvcc", "cuda-toolkit-missing"),
        ("--nvcc", "/bin/true", "cuda-toolkit-missing"),
        ("--host-compiler", "/no/such/g++", "host-compiler-missing"),
        ("--python", "/no/such/python", "python-missing"),
        ("--python", "/bin/true", "python-missing"),
    ],
)
def test_a_named_tool_that_is_not_one(env, command, flag, value, name):
    assert value in env.cuext(command, "hash-encoder", flag, value).fails(name)["summary"]


def test_wrong_archs(env):
    assert "'fast'" in env.cuext("doctor", "--arch", "8.6,fast").fails("arch-invalid", 2)["summary"]
    env.cuext("build", "hash-encoder", "--arch", "2.0").fails("arch-unsupported-by-nvcc")


def test_unwritable_places(env, tmp_path):
    (tmp_path / "file").write_text("mine")
    env.cuext("build", "hash-encoder", "--out", tmp_path / "file").fails("io-error", 2)
    env.cuext("doctor", CUEXT_CACHE_DIR=tmp_path / "file" / "cache").fails("io-error")
    assert (tmp_path / "file").read_text() == "mine"
