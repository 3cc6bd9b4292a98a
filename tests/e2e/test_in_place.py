"""--out into the project itself, and into a folder in which a build was killed."""

import shutil
from pathlib import Path

import faults
import projects
import pytest
import tiny
import wheels
from harness import words

INIT = "from ._C import answer\n"
SRC = "packages=['demo'], package_dir={'': 'src'}"


def with_src(folder):
    return tiny.project(folder, setup=SRC, files={"src/demo/__init__.py": INIT})


def python_files(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*.py"))


@pytest.mark.slow
def test_a_frozen_copy_is_noticed_and_fixed_and_verify_then_works_in_src(env, tmp_path):
    project = with_src(tmp_path / "project")
    env.cuext("build", project, "--out", tmp_path / "copy").ok()
    shutil.copytree(tmp_path / "copy", project, dirs_exist_ok=True)  # as the first release left it
    projects.write(project, {"src/demo/__init__.py": INIT + "edited = True\n"})
    assert "src/demo/__init__.py" in words(env.cuext("verify", ".", cwd=project).fails("stale-binary"))
    assert Path(env.cuext("verify", ".", "--fix", cwd=project).module["path"]).parent == project / "src/demo"
    assert python_files(project) == ["setup.py", "src/demo/__init__.py"]

    tiny.set_answer(project, 42, 43)
    env.cuext("verify", project, PYTHONPATH=project / "src").fails("stale-binary")
    assert Path(env.cuext("build", project, "--out", project / "src").module["path"]).parent == project / "src/demo"
    env.cuext("verify", project, PYTHONPATH=project / "src").ok()
    assert faults.printed(env, "import demo; print(demo.answer, demo.edited)", project / "src") == "43 True"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["python/lib", "."])
def test_a_package_in_a_folder_of_another_name(env, tmp_path, place):
    setup = f"packages=['demo'], package_dir={{'demo': {place!r}}}"
    project = tiny.project(tmp_path / "project", setup=setup, files={f"{place}/__init__.py": INIT})
    before = python_files(tmp_path)
    module = Path(env.cuext("build", ".", "--out", ".", cwd=project).module["path"])
    tiny.set_answer(project, 42, 43)
    env.cuext("verify", project).fails("stale-binary")
    assert env.cuext("verify", project, "--fix").module["path"] == str(module)
    assert list(tmp_path.rglob("*.so")) == [module] and module.parent == project / place
    assert python_files(tmp_path) == before


@pytest.mark.slow
def test_each_project_of_a_repository_is_built_in_its_place_and_imports_from_the_root(env, tmp_path):
    with_src(tmp_path / "submodules/first")
    tiny.project(tmp_path / "second", "_second", name="second")
    report = env.cuext("build", ".", "--out", ".", cwd=tmp_path).ok()
    places = {Path(module["path"]).parent for module in report.modules}
    assert places == {tmp_path / "submodules/first/src/demo", tmp_path / "second"}
    projects.write(tmp_path, {"submodules/first/src/demo/__init__.py": INIT + "edited = True\n"})
    tiny.set_answer(tmp_path / "second", 42, 43)
    env.cuext("verify", ".", cwd=tmp_path).fails("stale-binary")
    env.cuext("verify", ".", "--fix", cwd=tmp_path).ok()
    assert faults.printed(env, "import demo, _second; print(demo.edited, _second.answer)", tmp_path) == "True 43"
    assert not [file for file in tmp_path.glob("*.so") if not file.is_symlink()]


@pytest.mark.slow
def test_a_build_of_its_own_and_a_wheel_go_beside_the_sources_too(env, tmp_path):
    own = projects.plain(tmp_path / "own")
    setup = projects.CMAKE_SETUP.replace('name="demo"', 'name="demo", package_dir={"": "python"}')
    projects.write(own, {"setup.py": setup, "CMakeLists.txt": projects.CMAKE_LISTS, "python/README": ""})
    assert Path(env.cuext("build", own, "--out", own).module["path"]).parent == own / "python"

    project = with_src(tmp_path / "project")
    wheel = wheels.only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist"))
    report = env.cuext("build", project, "--prebuilt", wheel, "--out", project, "--strict")
    assert Path(report.module["path"]).parent == project / "src/demo"
    assert python_files(project) == ["setup.py", "src/demo/__init__.py"]


SURVEY = """
import importlib
for name in ("demo", "demo.part", "demo._C", "loose"):
    try:
        print(importlib.import_module(name).answer)
    except ImportError:
        pass
"""


@pytest.mark.parametrize("stride", [6, pytest.param(1, marks=pytest.mark.slow)])
def test_no_kill_leaves_old_and_new_files_that_import(env, gxx, tmp_path, stride):
    def release(number):
        files = dict.fromkeys(["demo/__init__.py", "demo/part.py", "loose.py"], f"answer = {number}\n")
        return tiny.project(tmp_path / "p", answer=number, setup="packages=['demo'], py_modules=['loose']", files=files)

    out, old = tmp_path / "out", tmp_path / "old"
    env.cuext("build", release(1), "--out", old).ok()
    build, tripwire = ["build", release(2), "--out", out], faults.build_tripwire(tmp_path, gxx)

    def killed_at(step):
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(old, out)
        return faults.tripped(env, build, out, step, "kill", **tripwire)[1]

    for step in range(1, killed_at(0) + 1, stride):
        killed_at(step)
        answers = faults.printed(env, SURVEY, out).split()
        assert len(set(answers)) <= 1 and len(answers) in (0, 1, 4), step
        if len(answers) < 4:
            assert env.cuext("verify", tmp_path / "p", PYTHONPATH=out).status == 1, step
        env.cuext(*build).ok()
        assert faults.printed(env, SURVEY, out).split() == ["2"] * 4 and not faults.temporaries(out)
