import hashlib
import shutil
from pathlib import Path

import projects
import pytest
import torch
from harness import BINARY, words


@pytest.fixture
def project(tmp_path):
    return projects.plain(tmp_path / "project")


@pytest.fixture
def installed(env, project):
    return env.cuext("build", project, "--install").module


def test_a_fresh_build_matches_even_after_strip(env, project, installed):
    env.succeeds(["strip", "--strip-all", installed["path"]])
    assert env.cuext("verify", project, "--strict").module == {**installed, "cached": False}


def test_the_fingerprint_is_the_hash_of_a_sorted_list_with_no_absolute_path(env, installed, tmp_path):
    env.succeeds(["objcopy", "-O", "binary", "-j", ".note.cuext", installed["path"], tmp_path / "note"])
    text = (tmp_path / "note").read_bytes()[20:].rstrip(b"\0")
    assert hashlib.sha256(text).hexdigest() == installed["fingerprint"]
    heading, *lines = text.decode().splitlines()
    assert (heading, lines) == ("cuext-fingerprint 1", sorted(lines))
    sources = [line.split("\t")[1] for line in lines if line.startswith("source\t")]
    assert sources == ["setup.py", "src/answer.h", "src/binding.cpp", "src/kernel.cu"]
    assert not any(mark in text for mark in (b"\t/", b" /", b"-I/", b"-L/", b"=/"))


@pytest.mark.parametrize("file", [pytest.param("src/kernel.cu", marks=pytest.mark.slow), "src/answer.h", "setup.py"])
def test_an_edit_names_that_file_alone_and_the_fix_cures_it(env, project, installed, file):
    with (project / file).open("a") as source:
        source.write("\n")
    finding = env.cuext("verify", project).fails("stale-binary")
    assert finding["summary"].endswith(f"another version of {file}")
    assert installed["path"] in words(finding)
    env.apply_fix(finding)
    env.cuext("verify", project).ok()


def test_the_fix_keeps_the_archs_that_were_chosen(env, project):
    env.cuext("build", project, "--arch", "8.6", "--out", env.cwd).ok()
    with (project / "setup.py").open("a") as script:
        script.write("\n")
    report = env.cuext("verify", project, "--fix", CUDA_VISIBLE_DEVICES="").ok()
    assert report.json["rebuilt"] and report.json["verified"]["_demo"]["gpu_code"] == ["sm_86"]


@pytest.mark.slow
def test_python_files_that_were_edited_after_the_install_are_named(env, tmp_path):
    stamp = "open('demo/version.py', 'w').write('built = True')"
    project = projects.write(projects.packaged(tmp_path / "project", before=stamp), {"demo/version.py": ""})
    env.cuext("build", project, "--install").ok()
    assert env.cuext("verify", project).ids("warning") == []
    projects.write(project, {"demo/__init__.py": "from ._C import answer\nscale = 2\n"})
    finding = env.cuext("verify", project).ok().finding("stale-binary")
    assert finding["severity"] == "warning" and finding["evidence"][0] == "changed: demo/__init__.py"
    assert "version.py" not in words(finding)
    env.apply_fix(finding)
    assert env.evaluate("demo", "m.scale") == "2" and env.cuext("verify", project).ids("warning") == []


def test_what_the_compiler_did_not_read_does_not_matter(env, project, installed):
    projects.write(project, {"README.md": "new", "src/unused.h": "#error\n"})
    (project / "src/kernel.cu").touch()
    env.cuext("verify", project).ok()


def test_needs_neither_setup_py_nor_a_compiler_nor_the_cache(env, project, installed, tmp_path):
    (project / "setup.py").write_text("raise SystemExit('must not run')\n")
    (project / "src/answer.h").unlink()
    report = env.cuext("verify", project, "--nvcc", "/no/nvcc", PATH="/no/where", CUEXT_CACHE_DIR=tmp_path / "empty")
    assert report.fails("stale-binary")["evidence"][:2] == ["changed: setup.py", "missing: src/answer.h"]


def test_another_checkout_is_compared_by_content(env, project, installed, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    env.cuext("verify", copy, "--nvcc", "/no/nvcc").ok()
    assert "src/answer.h" in env.cuext("verify", projects.set_answer(copy, 2)).fails("stale-binary")["summary"]


@pytest.mark.parametrize("place", ["PYTHONPATH", "cwd", "project"])
def test_checks_the_copy_that_python_loads(env, project, installed, tmp_path, place):
    stale = env.cuext("build", projects.plain(tmp_path / "fork", answer=2)).module["path"]
    folder = {"PYTHONPATH": tmp_path, "cwd": env.cwd, "project": project}[place]
    shadow = shutil.copy(stale, folder)
    keywords = {"PYTHONPATH": folder} if place == "PYTHONPATH" else {}
    assert env.evaluate("_demo", "m.__file__", cwd=None if keywords else folder, **keywords) == shadow
    report = env.cuext("verify", project, **keywords)
    finding = report.fails("stale-binary")
    assert [module["path"] for module in report.modules] == [shadow]
    assert f"which hides {installed['path']}" in finding["evidence"]
    env.apply_fix(finding, **keywords)
    env.cuext("verify", project, **keywords).ok()


def test_follows_the_finder_of_an_editable_install(env, project, tmp_path):
    path = env.cuext("build", project, "--out", tmp_path / "elsewhere").module["path"]
    finder = f"""
    import importlib.util, sys
    class Finder:
        def find_spec(self, name, path=None, target=None):
            return importlib.util.spec_from_file_location(name, {path!r}) if name == "_demo" else None
    class Broken:
        def find_spec(self, name, path=None, target=None):
            assert name != "_demo"
    sys.meta_path += [Broken(), Finder()]
    """
    projects.write(env.site, {"demo_finder.py": finder, "demo.pth": "import demo_finder\n"})
    assert env.cuext("verify", project).module["path"] == path


def test_runs_none_of_a_package_s_code(env, tmp_path):
    project = projects.write(
        projects.packaged(tmp_path / "p"), {"demo/__init__.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    )
    env.cuext("build", project, "--install").ok()
    report = env.cuext("verify", project, "--strict").ok()
    assert "has no binary" in report.finding("module-shadowed")["summary"]  # from the project's own folder
    assert not (tmp_path / "ran").exists()


def test_a_renamed_project_is_checked_under_its_new_name(env, project, installed):
    env.cuext("build", projects.plain(project, "_renamed", name="renamed"), "--install").ok()
    assert env.cuext("verify", project).module["name"] == "_renamed"


def test_nothing_installed(env, project):
    env.apply_fix(env.cuext("verify", project).fails("module-not-found"))
    env.cuext("verify", project).ok()


def test_a_binary_without_a_fingerprint_is_not_passed(env, project, installed):
    env.succeeds(["objcopy", "--remove-section", ".note.cuext", installed["path"]])
    report = env.cuext("verify", project).ok()
    assert (report.ids("warning"), report.module["fingerprint"]) == (["no-fingerprint"], None)
    assert env.cuext("verify", project, "--strict").status == 1


@pytest.mark.parametrize("keep", [0, 30, 200, 5000, -100])
def test_a_truncated_binary(env, project, installed, keep):
    path = Path(installed["path"])
    path.write_bytes(path.read_bytes()[:keep])
    env.cuext("verify", project).fails("binary-unreadable")


def test_another_torch(env, project, installed):
    """There is one real torch here, so the binary's record of it is altered instead."""
    path, version = Path(installed["path"]), torch.__version__.encode()
    path.write_bytes(path.read_bytes().replace(b"torch\t" + version, b"torch\t1" + version[1:]))
    assert f"now {torch.__version__}" in words(env.cuext("verify", project).fails("torch-abi-mismatch"))


def test_archs_against_a_named_gpu(env, project):
    env.cuext("build", project, "--install", "--arch", "8.0").ok()
    env.cuext("verify", project, "--arch", "8.6").ok()
    env.apply_fix(env.cuext("verify", project, "--arch", "9.0").fails("no-kernel-image"))
    env.cuext("verify", project, "--arch", "9.0").ok()


def test_with_no_project_checks_the_whole_environment(env, project, installed):
    assert installed["path"] in [module["path"] for module in env.cuext("verify").ok().modules]
    projects.set_answer(project, 2)
    assert "src/answer.h" in env.cuext("verify").fails("stale-binary")["summary"]
    shutil.rmtree(project)
    assert "_demo" in env.cuext("verify").ok().finding("not-checked")["summary"]


def test_verbose_shows_the_list(env, project, installed):
    assert "source  src/answer.h" in env.run([BINARY, "verify", project, "-v"]).stdout
