"""What a newcomer types first, and whether the answer says what to type next."""

import shlex

import projects
import pytest
from harness import BINARY, ROOT, in_private_mounts, words


def test_help_is_a_word_too_and_says_where_to_start(env):
    assert "cuext doctor" in env.succeeds([BINARY, "help"]).stdout
    text = env.succeeds([BINARY, "help", "build"]).stdout
    assert text == env.succeeds([BINARY, "build", "--help"]).stdout
    assert "--out DIR" in text and not any(word in text for word in ("TEXT", "Excludes", "cuext doctor ."))


@pytest.mark.parametrize(
    ("typed", "advice"), [("", "cuext doctor"), ("build", "cuext build ."), ("toolchain", "list or install")]
)
def test_half_a_command_gets_the_rest(env, typed, advice):
    finding = env.cuext(*typed.split()).fails("usage", 2)
    assert advice in finding["summary"] + finding["fix"]["text"]


def test_a_command_without_its_dashes_is_given_back_with_them(env):
    process = env.run([BINARY, "run", "--arch", "8.6", "echo", "a b", "-n"])
    assert process.returncode == 2
    assert shlex.split(process.stdout.splitlines()[-1]) == ["cuext", "run", "--arch", "8.6", "--", "echo", "a b", "-n"]


@pytest.mark.parametrize("part", ["src", "src/kernel.cu"])
def test_a_part_of_a_project_leads_to_the_project(env, tmp_path, part):
    project = projects.plain(tmp_path / "project")
    assert env.cuext("build", project / part).findings[0]["fix"]["text"] == f"Did you mean {project}?"


def test_a_tilde_after_an_equals_sign_is_the_home(env):
    home = env.python.parents[1]
    assert env.cuext("doctor", "--python=~/bin/python", HOME=home).ok().json["machine"]["python"]["path"] == str(
        env.python
    )


def test_python_can_start_the_program(env):
    started = env.succeeds([env.python, "-m", "cuext", "--version"], PYTHONPATH=ROOT / "python")
    assert started.stdout == env.succeeds([BINARY, "--version"]).stdout


def test_a_build_that_goes_nowhere_says_so(env, tmp_path):
    assert "not installed; add --install" in env.succeeds([BINARY, "build", projects.plain(tmp_path)]).stdout


def test_the_patch_of_a_subfolder_says_where_it_applies(env):
    project = projects.plain(env.cwd / "an extension", extension='extra_compile_args=["-std=c++14"]')
    process = env.succeeds([BINARY, "build", project.name, "--print-patch"])
    (env.cwd / "diff").write_text(process.stdout)
    (command,) = (line.partition("give it to: ")[2] for line in process.stderr.splitlines() if "give it to" in line)
    env.succeeds(["sh", "-c", f"{command} < diff"])
    assert "c++14" not in (project / "setup.py").read_text()


def test_a_read_only_environment_is_refused_before_the_compile(env, tmp_path):
    site = shlex.quote(str(env.site))
    command = [BINARY, "build", projects.plain(tmp_path, answer=7301), "--install", "--json"]
    report = env.report(in_private_mounts(f"mount --bind {site} {site}; mount -o remount,bind,ro {site}", *command))
    assert str(env.site) in words(report.fails("install-failed")) and "compiled" not in report.stderr


def test_the_system_s_python_is_not_offered_an_install_that_pip_would_refuse(bare_env):
    has_marker = "import os, sysconfig; os.stat(sysconfig.get_path('stdlib') + '/EXTERNALLY-MANAGED')"
    if bare_env.run(["sh", "-c", '/usr/bin/python3 -c "$0"', has_marker]).returncode != 0:
        pytest.skip("this system does not manage its Python")
    finding = bare_env.cuext("doctor", "--python", "/usr/bin/python3").finding("torch-missing")
    assert "Activate" in finding["fix"]["text"] and finding["fix"]["commands"] == []
