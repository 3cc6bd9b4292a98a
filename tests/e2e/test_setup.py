"""`setup` from a clone to a script that starts, with real git, pip and uv, and an index in a folder."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import projects
import pytest
import tiny
from harness import BINARY, git, snapshot, without_programs, words
from indexes import COMPILED, Index, head, pure_project

BOTH_INSTALLERS = pytest.mark.parametrize("world", ["uv", pytest.param("pip", marks=pytest.mark.slow)], indirect=True)


def answer_on_a_terminal(world, keys):
    """Return the exit status."""
    keyboard, terminal = pty.openpty()
    command = [BINARY, "setup", "--python", sys._base_executable]
    streams = dict.fromkeys(("stdin", "stderr"), terminal)
    process = subprocess.Popen(command, cwd=world.repository, env=world.user.environ(TERM="dumb"), **streams)
    os.close(terminal)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(keyboard, 4096)
    os.write(keyboard, keys) if keys else process.send_signal(signal.SIGINT)
    return process.wait(120)


def add_submodule(repository, url, path, hosted):
    """As a clone has it: the folder is empty."""
    with (repository / ".gitmodules").open("a") as file:
        file.write(f'[submodule "{path}"]\npath = {path}\nurl = {url}\n')
    git(repository, "update-index", "--add", "--cacheinfo", f"160000,{head(hosted)},{path}")
    git(repository, "add", ".gitmodules")
    git(repository, "commit", "-m", path)


def test_one_command_takes_a_url_to_a_script_that_starts_and_a_lock_repeats_it(world):
    world.index.wheel("tqdm", "4.0")
    world.index.wheel("einops", "1.0")
    world.index.wheel("torch", "1.4.0")
    helper = world.host("https://example.invalid/lab/helper", pure_project, "helper", requires=["einops", "torch<2"])
    world.host("https://example.invalid/lab/remote", tiny.project, "_remote", 2, name="remote")
    knn = world.host("https://example.invalid/lab/knn", tiny.project, "_knn", 40, name="knn")
    script = (
        "import torch, tqdm, helper, _knn, _remote\nopen('trained', 'w').write(str(_knn.answer + _remote.answer))\n"
    )
    lines = "torch==1.4.0\ntqdm\ngit+https://example.invalid/lab/helper\ngit+https://example.invalid/lab/remote\n"
    url = "https://example.invalid/lab/repository"
    hosted = world.host(url, projects.write, {"train.py": script, "requirements.txt": lines})
    add_submodule(hosted, "git@example.invalid:lab/knn", "submodules/knn", knn)
    add_submodule(hosted, "https://example.invalid/gone", "viewer", knn)
    # No key for ssh is needed. git rewrites a URL only once, so the host has to answer under that name as well.
    ssh = [
        "config",
        "--file",
        world.folder / "gitconfig",
        "--add",
        f"url.{(world.folder / 'hub').as_uri()}/example.invalid/.insteadOf",
    ]
    git(world.folder, *ssh, "git@example.invalid:")
    world.repository.rmdir()

    report = world.setup(url, cwd=world.folder).ok()
    assert sorted(module["name"] for module in report.modules) == ["_knn", "_remote"]
    assert "torch==1.4.0 (requirements.txt:1)" in words(report.finding("pin-relaxed"))
    assert world.installed()["torch"] == world.torch and "einops" in world.installed()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=world.repository) == b""
    world.run("train.py")
    assert (world.repository / "trained").read_text() == "42"
    assert f"helper @ git+https://example.invalid/lab/helper@{head(helper)}" in world.run("-m", "pip", "freeze")

    before = snapshot(world.repository)
    again = world.setup(url, cwd=world.folder).ok()
    assert (again.stderr, again.json["plan"], snapshot(world.repository)) == ("", [], before)

    world.setup("--lock").ok()
    locked = head(helper)
    world.index.wheel("tqdm", "5.0")
    git(projects.write(helper, {"helper.py": "raise SystemExit('too new')\n"}), "commit", "-am", "later")
    (world.repository / ".venv").rename(world.folder / "old")
    world.with_venv().setup("--locked", CUEXT_TOOLCHAIN_DIR=world.folder / "elsewhere").ok()
    assert world.installed()["tqdm"] == "4.0" and locked in (world.repository / "cuext.lock").read_text()
    world.run("train.py")


@BOTH_INSTALLERS
def test_the_fewest_pins_are_relaxed_and_to_the_nearest_version(world):
    index = world.index
    index.sdist("old", "1.0", pure_project(world.folder / "old", "old", before="open('/no/such/compiler')"))
    for version in ("1.5", "2.0"):
        index.wheel("old", version, tag=COMPILED)
        index.wheel("kept", version)
    index.wheel("torch", "1.4.0")
    for version, torch in (("0.1", "==1.4.0"), ("0.2", ""), ("0.3", "")):
        index.wheel("vision", version, requires=["torch" + torch])
    world.with_venv().write({"requirements.txt": "old==1.0\nkept==1.5\nvision==0.1\n"})
    relaxed = world.setup().ok().finding("pin-relaxed")["evidence"]
    assert world.installed() == {"torch": world.torch, "old": "1.5", "kept": "1.5", "vision": "0.2"}
    assert [line.split(" is ")[0] for line in relaxed] == [
        "old==1.0 (requirements.txt:1)",
        "vision==0.1 (requirements.txt:3)",
    ]


@BOTH_INSTALLERS
def test_a_package_that_has_dropped_an_imported_name_is_stepped_back(world):
    for minor in range(1, 7):
        world.index.wheel("hub", f"0.{minor}", {"hub.py": "download = 1\n" if minor < 4 else ""})
    world.index.wheel("models", "1.0", {"models.py": "from hub import download\n"}, ["hub"])
    script = "def main():\n    import models\n    raise SystemExit('trains')\nif __name__ == '__main__':\n    main()\n"
    world.with_venv().write({"requirements.txt": "models==1.0\n", "train.py": script})
    assert world.setup().ok().finding("version-limited")["evidence"] == ["hub<=0.3: 0.6 has no hub.download"]
    world.write({"train.py": "import models, os\n"})
    assert "installing" not in world.setup().ok().stderr and world.installed()["hub"] == "0.3"


@pytest.mark.parametrize("world", ["pip"], indirect=True)
def test_what_is_not_declared_needs_a_yes_and_no_name_is_guessed(world):
    world.index.wheel("tqdm", "1.0")
    world.index.wheel("pyyaml", "1.0", {"yaml.py": ""})
    world.index.wheel("stranger", "1.0")
    other = Index(world.folder / "other")
    other.wheel("special", "1.0")
    lines = f"--extra-index-url {other.url}\ntqdm\nspecial\n"
    world.with_venv().write({"requirements.txt": lines, "train.py": "import yaml, tqdm\nimport stranger\n"})
    report = world.setup()
    assert [line.split()[0] for line in report.finding("consent-needed")["evidence"]] == [other.url, "pyyaml"]
    assert report.status == 1 and world.installed().keys() == {"torch", "tqdm"}
    assert "No module named 'stranger'" in world.setup("--yes").fails("script-import-failed")["summary"]
    assert world.installed().keys() == {"torch", "tqdm", "pyyaml", "special"}


@BOTH_INSTALLERS
def test_one_failure_stops_nothing_else_and_each_extension_goes_where_it_is_imported_from(world):
    # As pybind11's old example has it, a folder is an object that tells its name when it is asked.
    before = "import _first\nclass Folder:\n    def __str__(self):\n        return here"
    parts = {"before": before, "extension": "include_dirs=[Folder()]"}
    world.index.sdist("later", "1.0", tiny.project(world.folder / "later", "_later", name="later", **parts))
    tiny.project(world.repository / "first", "_first", name="first")
    tiny.project(world.repository / "lib/ops", "ops_cuda", name="ops")
    tiny.project(world.repository / "broken", "_broken", answer="not C++", name="broken")
    script = "import torch, _first, _later, _broken\nfrom lib.ops import ops_cuda\n"
    world.with_venv().write({"requirements.txt": "later\nnowhere\n", "train.py": script})
    report = world.setup()
    assert sorted(report.ids("error")) == ["compile-failed", "package-unavailable", "script-import-failed"]
    assert "nowhere (requirements.txt:2)" in report.finding("package-unavailable")["summary"]
    assert "_broken" in report.finding("script-import-failed")["summary"]
    world.run("-c", script.replace(", _broken", ""))


def test_plain_python_has_the_jit_served_and_aged_code_is_named(world):
    projects.jit(world.repository / "encoder", "_encoder")
    script = "from encoder import backend\nprint(backend.answer)\ndef old():\n    from torch._six import inf\n"
    world.with_venv().write({"train.py": script})
    assert "train.py:4" in words(world.setup().ok().finding("removed-python-api"))
    assert world.run("train.py") == "42" and not list(world.folder.glob("jit/**/*.so"))
    assert "-    from torch._six import inf" in world.setup("--print-patch").json["patch"]


def rasterizer(folder, settings, answer):
    wrapper = f"from . import _C\ndef render({settings}):\n    return _C.answer\n"
    files = {"diff_gaussian_rasterization/__init__.py": wrapper}
    setup = "packages=['diff_gaussian_rasterization'],"
    return tiny.project(
        folder, "diff_gaussian_rasterization._C", answer, setup, files, name="diff_gaussian_rasterization"
    )


def test_a_fork_is_chosen_by_the_calls_and_never_by_chance(world):
    """The repositories are stand-ins under the addresses of the table."""
    world.host("https://github.com/ashawkey/diff-gaussian-rasterization", rasterizer, "means, depth=0", 1)
    world.host("https://github.com/rmurai0610/diff-gaussian-rasterization-w-pose", rasterizer, "means, pose=0", 2)
    script = "import torch\nfrom diff_gaussian_rasterization import render\nprint(render(means=1{}))\n"
    world.with_venv().write({"train.py": script.format("")})
    assert "diff_gaussian_rasterization" in words(
        world.user.cuext("verify", world.repository, "--python", sys.executable).fails("extension-not-installed")
    )
    assert len(world.setup("--yes").finding("fork-unclear")["evidence"]) == 2
    world.write({"train.py": script.format(", pose=1")})
    world.setup("--yes").ok()
    assert world.run("train.py") == "2"
    assert world.cuext("verify", ".").module["name"] == "diff_gaussian_rasterization._C"


def test_a_binary_that_a_library_never_loads_is_no_failure(world):
    files = {"open3d/__init__.py": "", "open3d/torch_ops.so": "\x7fELF, for another libtorch"}
    world.index.wheel("open3d", "1.0", files)
    world.with_venv().write({"requirements.txt": "open3d\n", "train.py": "import open3d\n"})
    assert world.setup().ok().modules == []


def test_on_a_terminal_it_asks_and_can_be_stopped(world):
    world.index.wheel("tqdm", "1.0")
    world.with_venv().write({"train.py": "import tqdm\n"})
    assert (answer_on_a_terminal(world, None), world.installed()) == (-signal.SIGINT, {})
    assert (answer_on_a_terminal(world, b"y\n"), world.installed()["tqdm"]) == (0, "1.0")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_as_pinned_fetches_the_authors_python_and_torch(bare_env, tmp_path):
    """With the real indexes: it downloads 2 GB."""
    conda = "dependencies: [python=3.8.13, pytorch=1.13.1, cudatoolkit=11.7, {pip: [numpy==1.19.5]}]\n"
    project = projects.write(tmp_path / "old", {"environment.yml": conda, "train.py": "import torch, numpy\n"})
    path = without_programs(tmp_path / "bin", bare_env.variables["PATH"], lambda name: name == "python3.8")
    bare_env.cuext("setup", project, "--as-pinned", "--arch", "8.6", VIRTUAL_ENV=None, PATH=path).ok()
    script = "import sys, torch, numpy; print(sys.version[:3], torch.__version__, numpy.__version__)"
    assert bare_env.succeeds([project / ".venv/bin/python", "-c", script]).stdout == "3.8 1.13.1+cu117 1.19.5\n"


def test_it_goes_on_after_a_kill(world):
    world.index.wheel("tqdm", "1.0", {"tqdm/__init__.py": "", "tqdm/bar.py": ""})
    started = world.folder / "started"
    waits = f"os.path.exists({str(started)!r}) or [open({str(started)!r}, 'w'), __import__('time').sleep(600)]"
    world.host("https://example.invalid/slow", pure_project, "slow", before=waits)
    files = {"requirements.txt": "tqdm\ngit+https://example.invalid/slow\n", "train.py": "import slow, tqdm.bar\n"}
    world.write({**files, ".venv/bin/half": "", ".venv.cuext-unfinished": ""})
    process = subprocess.Popen(
        [BINARY, "setup", "--python", sys._base_executable], cwd=world.repository, env=world.user.environ()
    )
    while not started.exists() and process.poll() is None:
        time.sleep(0.1)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    next(world.repository.glob(".venv/lib/*/site-packages/tqdm/bar.py")).unlink()  # as a killed installer leaves it
    world.setup().ok()
    world.run("train.py")
    assert sorted(entry.name for entry in world.repository.iterdir()) == [".venv", "requirements.txt", "train.py"]


def test_a_torch_that_does_not_import_is_replaced_only_after_a_yes(world):
    broken = world.index.wheel("torch", "1.4.0", {"torch/__init__.py": "raise ImportError('libcudart.so.10.1')\n"})
    world.with_venv().write({"train.py": "import torch\n"})
    zipfile.ZipFile(broken).extractall(next(world.repository.glob(".venv/lib/*/site-packages")))
    assert "replace torch" in words(world.setup().fails("consent-needed")) and world.installed() == {"torch": "1.4.0"}
    world.setup("--yes").ok()
    assert world.installed() == {"torch": world.torch}
