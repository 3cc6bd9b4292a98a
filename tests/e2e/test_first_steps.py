"""What a newcomer types first, and whether the answer says what to type next."""

import re
import shlex

import projects
import pytest
import tiny
from harness import BINARY, ROOT, in_private_mounts, words


def test_help_is_a_word_too_and_says_where_to_start(env):
    assert "cuext setup" in env.succeeds([BINARY, "help"]).stdout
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


def test_a_build_ends_in_what_was_installed_and_verify_in_a_count(env):
    def last_line(*arguments):
        return env.run([BINARY, *arguments]).stdout.splitlines()[-1]

    for name in "ab":
        tiny.project(env.cwd / name, f"_{name}", 2221, name=name)
    assert last_line("verify", ".") == "Checked 2 modules: 2 missing. Add --fix to this command to rebuild what fails."
    text = env.succeeds([BINARY, "build", ".", "--install"]).stdout
    assert text.splitlines()[-1].startswith("Installed _a, _b. Now start your program")
    assert not re.search("[0-9a-f]{64}", text)
    assert re.search("fingerprint +[0-9a-f]{64}", env.succeeds([BINARY, "build", ".", "-v"]).stdout)
    assert last_line("verify", ".") == "Checked 2 modules: 2 up to date."
    tiny.set_answer(env.cwd / "a", 2221, 2222)
    assert last_line("verify", ".").startswith("Checked 2 modules: 1 up to date, 1 stale or broken. Add --fix")


def test_doctor_lists_the_extensions_that_it_finds(env):
    projects.plain(env.cwd / "encoder", "_encoder")
    projects.jit(env.cwd / "marcher")
    text = env.succeeds([BINARY, "doctor", "."]).stdout
    assert re.search(rf"^extension +_encoder, from 2 sources in {env.cwd}/encoder$", text, re.M)
    assert env.cuext("doctor", ".").json["extensions"] == {
        "modules": [{"name": "_encoder", "folder": f"{env.cwd}/encoder"}],
        "jit_scripts": [f"{env.cwd}/marcher/backend.py"],
    }


def commands_under(env, *command):
    text = env.succeeds([BINARY, *command, "--help"]).stdout
    for name in re.findall(r"^  ([a-z]+)", text.partition("Subcommands:")[2].partition("Example:")[0], re.M):
        yield (*command, name)
        yield from commands_under(env, *command, name)


def test_each_command_s_help_has_an_example_of_it_with_flags_that_it_takes(env):
    commands = list(commands_under(env))
    assert ("toolchain", "install") in commands
    for command in commands:
        flags, _, example = env.succeeds([BINARY, *command, "--help"]).stdout.partition("\nExample:\n")
        own = example[example.index("cuext " + " ".join(command)) :].partition(" -- ")[0]
        assert [flag for flag in re.findall(r"--[a-z-]+", own) if flag not in flags] == [], command


@pytest.mark.parametrize("command", ["index .", "toolchain list", "cache", "trust"])
def test_a_command_that_compiles_nothing_takes_no_nvcc(env, command):
    assert "--nvcc" not in env.succeeds([BINARY, *command.split(), "--help"]).stdout
    assert "--nvcc" in env.cuext(*command.split(), "--nvcc=nvcc").fails("usage", 2)["summary"]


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
