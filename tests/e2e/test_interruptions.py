"""kill -9 and Ctrl-C at seeded moments. The conda that fetches a toolchain is a script; all else is real."""

import csv
import hashlib
import random
import shutil
import signal

import faults
import projects
import pytest
import stand_ins
from harness import Environment

OLD, NEW = 1, 2
# A command, and the folder by whose changes its moments are counted; "/" counts every change and every new program.
PLACES = [
    ("compile", "/", 10),
    ("compile", "cache/v1/blobs", 2),
    ("compile", "cache/v1/objects", 2),
    ("out", "out", 8),
    ("install", "/", 4),
    ("install", "site", 10),
    ("wheel", "/", 4),
    ("wheel", "dist", 2),
    ("toolchain", "/", 2),
    ("toolchain", "toolchains", 6),
]
SOME = {("out", "out", 3), ("install", "site", 4)}


def moments():
    """The moments of one place fall each in its own part of the run, and the two signals take turns."""
    chance = random.Random(1)
    for command, place, count in PLACES:
        for part in range(count):
            how = ["kill", "ctrl-c"][part % 2]
            name = f"{command}-{place.strip('/').rpartition('/')[2] or 'any'}-{part}-{how}"
            marks = [] if (command, place, part) in SOME else [pytest.mark.slow]
            yield pytest.param(command, place, (part + chance.random()) / count, how, id=name, marks=marks)


class Scene:
    """The old release of a project, installed and copied out, and a cache that has the new one's module too."""

    def __init__(self, folder, borrowed, gxx):
        self.state, self.saved, self.steps = folder / "state", folder / "saved", {}
        self.project, self.out, self.dist = (self.state / name for name in ("project", "out", "dist"))
        self.cache, self.tmp, self.toolchains = (self.state / name for name in ("cache", "tmp", "toolchains"))
        self.env = Environment(self.state / "env", borrowed, self.cache)
        self.tmp.mkdir()
        steps = f'mkdir "$prefix/lib"; {stand_ins.delivering(gxx)}; mkdir "$prefix/last"'
        self.env.variables |= stand_ins.conda(self.env, folder / "conda", steps)
        self.env.variables |= faults.build_tripwire(folder, gxx)
        self.env.variables |= {"TMPDIR": self.tmp, "CUEXT_TOOLCHAIN_DIR": self.toolchains}
        self.release(NEW)
        self.env.cuext("build", self.project, "--arch", "8.0").ok()
        self.release(OLD)
        self.env.cuext(*self.arguments("out"), "--install").ok()
        self.release(NEW)
        self.parts = [self.project, self.out, self.env.site, self.cache]
        for part in self.parts:
            shutil.copytree(part, self.saved / part.name, symlinks=True)
        self.wheels = {}

    def release(self, number):
        """Each release has its own version, module and Python files."""
        shutil.rmtree(self.project, ignore_errors=True)
        projects.packaged(self.project, setup=f"version='{number}'", answer=number)
        init = f"from ._C import answer\nfrom .only_in_{number} import number\n"
        projects.write(self.project, {"demo/__init__.py": init, f"demo/only_in_{number}.py": f"number = {number}\n"})

    def restore(self, command):
        """The cache keeps what it has learnt, except that `compile` must find nothing built."""
        for part in [self.project, self.out, self.env.site, self.dist, self.toolchains]:
            shutil.rmtree(part, ignore_errors=True)
        for part in self.parts:
            shutil.copytree(self.saved / part.name, part, symlinks=True, dirs_exist_ok=True)
        for kind in ("objects", "modules", "loads") if command == "compile" else ():
            shutil.rmtree(self.cache / "v1" / kind)
        for blob in self.cache.glob("v1/blobs/*") if command == "compile" else ():
            if blob.read_bytes().startswith(b"\x7fELF"):
                blob.unlink()

    def arguments(self, command):
        build = ["build", self.project, "--arch", "8.0"]
        return {
            "compile": [*build, "--out", self.out],
            "out": [*build, "--out", self.out],
            "install": [*build, "--install"],
            "wheel": ["wheel", *build[1:], "--out", self.dist],
            "toolchain": ["toolchain", "install", "--only", "gcc"],
        }[command]

    def stop(self, command, place, fraction, how):
        """Run the command from the first state, with the fault at that fraction of its steps."""
        under = self.env.site if place == "site" else self.state / place
        hangs = None if command == "install" else 1  # pip is waited for

        def run(at):
            self.restore(command)
            return faults.tripped(self.env, self.arguments(command), under, at, how, TRIP_HANGS=hangs)

        if (command, place) not in self.steps:
            if command in ("wheel", "toolchain"):
                run(0)  # the first time has more to find out
            ending, self.steps[command, place] = run(0)
            self.wheels |= self.wheels_written()
            assert ending.returncode == 0 and self.steps[command, place] > 0, ending.stdout + ending.stderr
        at = 1 + int(fraction * self.steps[command, place])
        ending, steps = run(at)
        while steps < at:  # threads make the number vary a little
            ending, steps = run(at := steps)
        # After its last program has ended, an interrupted cuext may as well finish.
        assert ending.returncode in ([-signal.SIGINT, 0] if how == "ctrl-c" else [-signal.SIGKILL]), ending
        return ending

    def release_in(self, folder):
        """The release that `folder` holds, which must be all of it and nothing of another."""
        (number,) = set(faults.printed(self.env, "import demo; print(demo.answer, demo.number)", folder).split())
        assert [path.name for path in folder.glob("demo/only_in_*")] == [f"only_in_{number}.py"]
        assert [path.name for path in folder.glob("*.dist-info")] == [f"demo-{number}.dist-info"]
        if folder == self.env.site:
            with (folder / f"demo-{number}.dist-info/RECORD").open() as record:
                assert all((folder / row[0]).exists() for row in csv.reader(record))
        return int(number)

    def wheels_written(self):
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in self.dist.glob("*.whl")}

    def check_cache(self):
        for blob in (self.cache / "v1/blobs").glob("[!.]*"):
            assert hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name

    def leftovers(self):
        """Half an entry of the cache may stay until the next trim, with which each build that compiles ends."""
        if list(self.cache.glob("v1/*/.cuext-*")):
            self.env.cuext("cache", "trim").ok()
        return faults.temporaries(self.state) + list(self.tmp.iterdir())


@pytest.fixture(scope="module")
def scene(tmp_path_factory, torch_packages, pip_package, gxx):
    return Scene(tmp_path_factory.mktemp("scene"), [torch_packages, pip_package], gxx)


@pytest.mark.parametrize(("command", "place", "fraction", "how"), list(moments()))
def test_after_a_stop_nothing_is_damaged_or_left_and_the_next_run_works(scene, command, place, fraction, how):
    scene.stop(command, place, fraction, how)
    scene.check_cache()
    assert scene.release_in(scene.env.site) in (OLD, NEW)
    if how == "ctrl-c":
        assert scene.leftovers() == []
        assert scene.release_in(scene.out) in (OLD, NEW)
    assert scene.wheels_written() in ({}, scene.wheels)
    assert all((folder / "last").is_dir() for folder in scene.toolchains.glob("gcc-*"))

    report = scene.env.cuext(*scene.arguments(command)).ok()
    if command == "toolchain":
        assert [each["kind"] for each in report.json["toolchains"]] == ["gcc"]
    elif command == "wheel":
        assert scene.wheels_written() == scene.wheels != {}
    else:
        assert scene.release_in(scene.env.site if command == "install" else scene.out) == NEW
    assert scene.leftovers() == []


@pytest.mark.slow
@pytest.mark.parametrize("part", range(12))
def test_the_next_run_mends_what_pip_left_when_it_was_killed_too(scene, part):
    scene.stop("install", "site", (part + 0.5) / 12, "kill-both")
    scene.env.cuext(*scene.arguments("install")).ok()
    assert scene.release_in(scene.env.site) == NEW
    assert scene.leftovers() == []
    assert scene.env.run([scene.env.python, "-m", "pip", "uninstall", "--yes", "demo"]).returncode == 0
    assert [path.name for path in scene.env.site.iterdir()] == ["borrowed.pth"]


@pytest.mark.parametrize(
    "part", [pytest.param(part, marks=[] if part == 3 else [pytest.mark.slow]) for part in range(8)]
)
def test_files_of_a_killed_copy_are_not_taken_for_the_user_s(scene, part):
    """The next build is of other sources, so it can't know those files by their content."""
    scene.stop("out", "out", (part + 0.5) / 8, "kill")
    scene.release(OLD)
    scene.env.cuext(*scene.arguments("out")).ok()
    assert scene.release_in(scene.out) == OLD
    assert scene.leftovers() == []


def test_a_grandchild_that_ignores_sigterm_does_not_outlive_a_killed_cuext(env, tmp_path):
    conda = stand_ins.conda(env, tmp_path, "trap '' TERM; sleep 600 & kill -9 $PPID; wait")
    with faults.started(env, "toolchain", "install", "--only", "gcc", CUEXT_TOOLCHAIN_DIR=tmp_path, **conda) as process:
        assert faults.finished(process).returncode == -signal.SIGKILL
