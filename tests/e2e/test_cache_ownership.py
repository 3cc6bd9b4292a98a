"""What the cache may delete and show, and what --rebuild takes from it."""

import shutil
import stat
from pathlib import Path

import faults
import projects
import pytest
import tiny
from harness import ccache_counts, snapshot, write_program

TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


@pytest.mark.parametrize("tag", [{}, {"v1/CACHEDIR.TAG": TAG}])
def test_a_folder_that_cuext_did_not_make_is_left_alone(env, tmp_path, tag):
    projects.write(tmp_path, {"v1/blobs/" + "0" * 64: "mine", "v1/logs/train.log": "mine", **tag})
    before, mode = snapshot(tmp_path / "v1"), (tmp_path / "v1").stat().st_mode
    assert env.cuext("cache", "clear", CUEXT_CACHE_DIR=tmp_path).ok().json["cache"]["freed"] == 0
    assert snapshot(tmp_path / "v1") == before and (tmp_path / "v1").stat().st_mode == mode
    assert not (tmp_path / "CACHEDIR.TAG").exists()


def test_the_cache_is_private_and_clearing_it_spares_the_user_s_files_in_it(env, tmp_path):
    own = {"CUEXT_CACHE_DIR": tmp_path / "cache"}
    files = {"demo/__init__.py": "key = 'secret'\n", "demo/other.py": ""}
    project = tiny.project(tmp_path / "project", setup="packages=['demo']", files=files)
    module = Path(env.cuext("build", project, **own).module["path"])
    cache = tmp_path / "cache/v1"
    holders = [path for path, content in snapshot(cache).items() if content and b"'secret'" in content]
    assert holders and not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in [cache, *holders])

    edited = module.with_name("other.py")
    edited.write_text("mine")
    assert Path(env.cuext("build", project, **own).module["path"]).with_name("other.py").read_text() == ""
    outside = projects.write(tmp_path / "outside", {"0" * 64 + ".json": "mine"})
    folders = [cache, *filter(Path.is_dir, cache.rglob("*"))]
    (cache / "linked").symlink_to(outside)
    for folder in folders:
        projects.write(folder, {"notes.json": "mine", "cuext-202501.backup/a.pt": "mine"})
    mine = [path for path, content in snapshot(tmp_path).items() if content == b"mine"]
    assert env.cuext("cache", "clear", **own).ok().json["cache"]["bytes"] == 0
    assert edited in mine and all(path.exists() for path in mine)
    assert not any(path.exists() for path in [module, *holders])


@pytest.mark.slow
def test_rebuild_sees_what_no_key_holds_and_later_builds_get_its_result(env, gxx, tmp_path):
    """The compiler takes a macro from a file of its own, which cuext can't know."""
    (tmp_path / "value").write_text("1")
    compiler = write_program(tmp_path / "bin/g++", f'exec {gxx} -DHIDDEN="$(cat {tmp_path}/value)" "$@"')
    project = tiny.project(tmp_path / "project", "_hidden", answer="HIDDEN")

    def build(*flags):
        report = env.cuext("build", project, "--host-compiler", compiler, "--out", tmp_path / "out", *flags)
        return report.module["cached"], faults.printed(env, "import _hidden; print(_hidden.answer)", tmp_path / "out")

    assert build() == (False, "1")
    (tmp_path / "value").write_text("2")
    assert build() == (True, "1")
    assert build("--rebuild") == (False, "2")
    assert build() == (True, "2")


@pytest.mark.slow
def test_rebuild_reaches_setup_py_the_launcher_and_ccache(env, tmp_path):
    if shutil.which("ccache") is None:
        pytest.skip("ccache is not installed")
    own = {"CUEXT_CACHE_DIR": tmp_path / "cache", "CCACHE_DIR": tmp_path / "ccache"}
    project = projects.plain(tmp_path / "project")
    projects.write(project, {"setup.py": projects.CMAKE_SETUP, "CMakeLists.txt": projects.CMAKE_LISTS})
    build = ["build", project, "--launcher", "ccache"]
    env.cuext(*build, **own).ok()
    before = {path: path.read_bytes() for path in tmp_path.glob("cache/v1/*/*.json")}
    assert len(env.cuext(*build, "--rebuild", **own).ok().json["compiled"]["_demo"]) == 2
    assert ccache_counts(env, **own)[0] == 0
    kept = {path.parent.name for path, content in before.items() if path.exists() and path.read_bytes() == content}
    assert not kept & {"torch", "toolkits", "compilers", "trials", "objects", "modules", "recipes"}
    assert env.cuext(*build, **own).ok().json["compiled"]["_demo"] == {}
