"""The programs that a cuext.toml names, and the user's agreement to start them."""

import os
import shutil
import subprocess
import sys

import projects
import pytest
from harness import BINARY, ROOT, committed, git, write_program

VENV = 'python = ".venv/bin/python"\n'
PROBE = ["explain", os.devnull, "--here"]


class User:
    """Works in `folder`, with a home of their own. The checkout's programs leave `mark`."""

    def __init__(self, env, root):
        self.env, self.home, self.mark = env, root / "home", root / "ran"
        self.folder = projects.write(self.home / "work/project", {"train.py": ""})
        self.variables = {"HOME": self.home, "XDG_CONFIG_HOME": None}

    def cuext(self, *arguments, **more):
        return self.env.cuext(*arguments, **{"cwd": self.folder, **self.variables, **more})

    def configure(self, text):
        (self.folder / "cuext.toml").write_text(text)

    def tool(self, path):
        return write_program(self.folder / path, f"touch '{self.mark}'; exit 1")

    def venv(self):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.folder / ".venv"], check=True)
        (site,) = self.folder.glob(".venv/lib/python*/site-packages")
        (site / "hook.pth").write_text(f"import os; open({str(self.mark)!r}, 'w').close()\n")
        self.configure(VENV)

    def is_asked(self, *arguments, **more):
        finding = self.cuext(*(arguments or PROBE), **more).fails("config-untrusted", 2)
        assert not self.mark.exists()
        return finding

    def starts_it(self, **more):
        assert "config-untrusted" not in self.cuext("verify", **more).ids("error")
        self.mark.unlink()


@pytest.fixture
def user(bare_env, tmp_path):
    return User(bare_env, tmp_path)


@pytest.mark.parametrize(
    ("key", "name"), [("python", "python"), ("nvcc", "nvcc"), ("host-compiler", "g++"), ("launcher", "ccache")]
)
def test_no_spelling_of_a_checkout_s_program_is_started(user, key, name):
    tool = user.tool(f"tools/bin/{name}")
    (user.folder / "link").symlink_to("tools")
    (user.home / "outside").symlink_to(tool.parent)
    committed(user.folder)
    values = [f"tools/bin/{name}", tool, f"link/bin/{name}", f"/proc/self/cwd/tools/bin/{name}", f"~/outside/{name}"]
    folders = {"python": ["tools"], "nvcc": ["tools"], "host-compiler": ["tools/bin"], "launcher": []}
    for value in [*values, *folders[key], user.tool("unknown-on-path").name]:
        user.configure(f'{key} = "{value}"\n')
        user.is_asked()


def test_each_command_that_runs_no_project_code_asks(user):
    user.configure(f'python = "{user.tool("python")}"\n[matrix]\npython = "3.12"\ntorch = "2.8"\n')
    other = projects.write(user.home / "other", {"setup.py": "ext_modules = []"})
    for command in (
        ["doctor"],
        ["env"],
        ["verify"],
        ["toolchain", "install"],
        ["build", "rasterizer"],
        ["lock", other],
    ):
        user.is_asked(*command)
    assert "config-untrusted" in user.env.run([BINARY, "run", "--", "true"], cwd=user.folder, **user.variables).stderr
    for command in (["doctor", "--from", ROOT / "tests/facts/nvcc11-gcc10.3.json"], ["explain", os.devnull]):
        assert "config-untrusted" not in user.cuext(*command).ids("error")
    user.cuext("wheel", other, "--matrix", "--list").ok()
    user.cuext(*PROBE, "--python", user.env.python).ok()
    assert not user.mark.exists()
    user.cuext("verify", ".")  # which may run setup.py
    assert user.mark.exists()


def test_a_program_of_the_machine_is_started_only_for_its_own_job(user):
    """A shell would run the files of the current folder, as make or pytest would."""
    for value in ("sh", "/bin/sh"):
        user.configure(f'python = "{value}"\n')
        user.is_asked()
    user.configure(f'python = "{user.env.python}"\n')
    assert "config-untrusted" not in user.cuext("verify", VIRTUAL_ENV=None).ids("error")


def test_agreement_holds_for_that_program_until_it_changes_or_is_revoked(user):
    user.configure(f'python = "{user.tool("python")}"\n')
    user.env.apply_fix(user.is_asked(), **user.variables)
    user.starts_it()
    user.configure('python = "./python"\njobs = 2\n')
    user.starts_it()
    user.tool("python")
    user.is_asked()
    assert user.cuext("trust").ok().json["trusted"] == [str(user.folder / "python")]
    user.cuext("trust", user.folder, "--revoke").ok()
    user.is_asked()
    user.cuext("trust", user.home).fails("target-not-found", 2)


def test_a_checkout_cannot_bring_the_agreement_along(user, tmp_path):
    user.configure(f'python = "{user.tool("python")}"\n')
    user.cuext("trust", HOME=user.folder).ok()
    user.starts_it(HOME=user.folder)
    repack(user.folder, tmp_path)
    user.is_asked(HOME=user.folder)


def repack(folder, scratch):
    """Replace `folder` with what an archive of it gives, as for one whose author knew where it would be unpacked."""
    subprocess.run(["tar", "-C", folder.parent, "-cf", scratch / "archive.tar", folder.name], check=True)
    shutil.rmtree(folder)
    subprocess.run(["tar", "-C", folder.parent, "-xf", scratch / "archive.tar"], check=True)


def test_an_environment_that_the_user_made_in_a_clone_needs_no_agreement(user):
    committed(user.folder)
    user.venv()
    monitor = write_program(user.home / "monitor", f"touch '{user.home}/monitored'")
    git(user.folder, "config", "core.fsmonitor", monitor)
    user.starts_it()
    assert not (user.home / "monitored").exists()
    shutil.move(user.folder / ".venv", user.home / "env")
    (user.folder / ".venv").symlink_to(user.home / "env")
    user.starts_it()


@pytest.mark.parametrize("way", ["committed", "one file committed", "no git", "archive", "copy", "in another clone"])
def test_an_environment_that_may_have_come_along_needs_it(user, tmp_path, way):
    if way == "in another clone":
        git(user.folder.parent, "init")
    elif way != "no git":
        committed(user.folder)
    user.venv()
    if way.endswith("committed"):
        git(user.folder, "add", "--force", ".venv" if way == "committed" else "*.pth")
    elif way == "archive":
        repack(user.folder, tmp_path)
    elif way == "copy":
        subprocess.run(["cp", "-r", user.folder, user.home / "copy"], check=True)
        user.folder = user.home / "copy"
    user.is_asked()
    user.starts_it(VIRTUAL_ENV=user.folder / ".venv")


def test_an_archive_s_program_above_the_folder_is_the_checkout_s_too(user):
    tool = user.tool("tools/python")
    user.folder = projects.write(user.folder / "ext", {"train.py": ""})
    for value in ("../tools/python", tool):
        user.configure(f'python = "{value}"\n')
        user.is_asked()
