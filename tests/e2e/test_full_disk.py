"""Disks that are full or read-only. Each is a real file system, mounted where only the test sees it."""

import contextlib
import os
import shlex
import subprocess
from pathlib import Path

import projects
import pytest
import wheels
from harness import BINARY, in_private_mounts, snapshot, words

KIB = 1 << 10


class SmallDisk:
    """A tmpfs on `folder`, which lasts as long as the process `holder`."""

    def __init__(self, folder, holder):
        self.folder = folder
        self.enter = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        self.view = Path(f"/proc/{holder}/root{folder}")
        self.filler = self.view / "filler"

    def leave(self, free):
        self.empty()
        state = os.statvfs(self.view)
        with self.filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, state.f_bavail * state.f_frsize - free)

    def empty(self):
        self.filler.unlink(missing_ok=True)

    def cuext(self, env, *arguments, **variables):
        return env.report([*self.enter, BINARY, *arguments, "--json"], **variables)

    def answer(self, env, folder, module="_demo"):
        script = f"import {module}; print({module}.answer)"
        process = env.succeeds([*self.enter, env.python, "-Bc", script], PYTHONPATH=folder)
        return int(process.stdout)


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir(exist_ok=True)
    command = in_private_mounts(f"mount -t tmpfs -o size=48m none {shlex.quote(str(folder))}", "cat")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        holder.stdin.write(b"mounted\n")
        assert holder.stdout.readline() == b"mounted\n"
        yield SmallDisk(folder, holder.pid)


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as mounted:
        yield mounted


def names_the_disk(report, folder, advice):
    finding = report.fails("io-error")
    assert f"{folder}" in finding["summary"] and "is full" in finding["summary"], words(finding)
    assert advice in finding["fix"]["text"]


def with_both_sources_changed(project, answer):
    projects.plain(project, answer=answer)
    return projects.write(project, {"src/binding.cpp": f"{projects.PLAIN_BINDING}// {answer}\n"})


@pytest.mark.slow
def test_a_cache_that_fills_up_is_named_and_keeps_nothing_half_made(env, disk, tmp_path):
    project, own = tmp_path / "project", {"CUEXT_CACHE_DIR": disk.folder / "cache"}

    def build(answer):
        return disk.cuext(env, "build", with_both_sources_changed(project, answer), "--out", tmp_path / "out", **own)

    for free in (0, 40, 600, 1500, 2600):  # the first meets an empty cache
        disk.leave(free * KIB)
        report = build(free + 1)
        if report.status != 0 or free < 1000:
            names_the_disk(report, disk.folder / "cache", "CUEXT_CACHE_DIR")
        assert not list(disk.view.glob("cache/v1/work/*")) and not list(disk.view.rglob(".cuext-*"))
        disk.empty()
        build(free + 1).ok()
        assert disk.answer(env, tmp_path / "out") == free + 1


@pytest.mark.parametrize("free", [0, 900, *(pytest.param(size, marks=pytest.mark.slow) for size in (100, 600))])
def test_a_full_disk_is_no_verdict_on_the_compilers(env, disk, free):
    disk.leave(free * KIB)
    names_the_disk(disk.cuext(env, "doctor", CUEXT_CACHE_DIR=disk.folder), disk.folder, "CUEXT_CACHE_DIR")
    if free != 0:
        disk.empty()
        assert disk.cuext(env, "doctor", CUEXT_CACHE_DIR=disk.folder).ok().pairing["proof"] == "toolchain"


@pytest.mark.slow
def test_a_full_tmpdir_matters_only_where_the_cache_cannot_hold_the_work(env, disk, tmp_path):
    project = projects.plain(tmp_path / "project")
    disk.leave(0)
    disk.cuext(env, "build", project, "--install", TMPDIR=disk.folder).ok()
    report = disk.cuext(env, "build", project, TMPDIR=disk.folder, CUEXT_CACHE_DIR=tmp_path / "my cache")
    names_the_disk(report, disk.folder, "TMPDIR")


@pytest.mark.slow
def test_a_full_out_folder_keeps_the_earlier_build_whole(env, disk, tmp_path):
    project, out = projects.packaged(tmp_path / "project"), disk.folder / "out"
    disk.cuext(env, "build", project, "--out", out).ok()
    disk.leave(8 * KIB)  # room for the script, but not for the module
    disk.cuext(env, "build", project, "--out", out).ok()
    before = snapshot(disk.view / "out")
    projects.write(projects.set_answer(project, 7001), {"demo/__init__.py": "from ._C import answer  # edited\n"})
    names_the_disk(disk.cuext(env, "build", project, "--out", out), out, "--out")
    assert snapshot(disk.view / "out") == before
    disk.empty()
    disk.cuext(env, "build", project, "--out", out).ok()
    assert disk.answer(env, out, "demo") == 7001


@pytest.mark.slow
def test_a_full_disk_gets_no_part_of_a_wheel(env, disk, packaged):
    disk.leave(4 * KIB)
    report = disk.cuext(env, "wheel", packaged[0], *wheels.ARCH, "--out", disk.folder)
    names_the_disk(report, disk.folder, "--out")
    assert report.json["wheels"] == [] and list(disk.view.iterdir()) == [disk.filler]


@pytest.mark.slow
def test_a_full_environment_keeps_what_was_installed(env, tmp_path):
    borrowed = (env.site / "borrowed.pth").read_text()
    project = projects.packaged(tmp_path / "project")
    with small_disk(env.site) as disk:
        (disk.view / "borrowed.pth").write_text(borrowed)
        disk.cuext(env, "build", project, "--install").ok()
        disk.leave(8 * KIB)
        before = snapshot(disk.view / "demo")
        names_the_disk(disk.cuext(env, "build", projects.set_answer(project, 7001), "--install"), env.site, "--out")
        assert snapshot(disk.view / "demo") == before
        disk.empty()
        disk.cuext(env, "build", project, "--install").ok()
        assert disk.answer(env, None, "demo") == 7001


def read_only(*folders):
    return "; ".join(f"mount --bind {each} {each}; mount -o remount,bind,ro {each}" for each in folders)


@pytest.mark.slow
def test_a_read_only_home_and_source_tree(env, tmp_path):
    home, temporary = tmp_path / "home", tmp_path / "tmp"
    before = "open(os.path.join(here, 'src/answer.h'), 'w').write('#define ANSWER 7002')"
    project = projects.plain(home / "project", before=before)
    manifest = '{"schema": 1, "kind": "gcc", "version": "1", "source": "wheels", "packages": []}'
    projects.write(home, {".cache/cuext/toolchains/earlier/cuext-toolchain.json": manifest})
    for path in [project, *project.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    temporary.mkdir()

    def cuext(*arguments):
        command = in_private_mounts(read_only(home), BINARY, *arguments, "--json")
        return env.report(command, cwd=project, HOME=home, TMPDIR=temporary, CUEXT_CACHE_DIR=None, XDG_CACHE_HOME=None)

    cuext("build", ".", "--install").ok()
    assert env.evaluate("_demo", "m.answer") == "7002"
    cuext("verify", ".").ok()
    assert "earlier" in cuext("toolchain", "list").ok().text
    assert "Read-only file system" in words(cuext("lock").fails("io-error"))
    cuext("build", ".", "--out", "dist").fails("io-error", 2)
