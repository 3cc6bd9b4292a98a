"""--install and --out."""

from pathlib import Path

import projects
import pytest
from harness import Environment, snapshot, words

METADATA = "version='1.2', install_requires=['absent-package>=1'], extras_require={'x': ['other']}"


def test_installs_the_whole_package_through_pip(env, tmp_path):
    extras = "package_data={'demo': ['*.png']}, entry_points={'console_scripts': ['demo-tool=demo.tool:main']}"
    projects.packaged(tmp_path, setup=f"{METADATA}, {extras}, scripts=['demo-script']")
    script = "#!/usr/bin/env python\nprint('script')\n"
    projects.write(
        tmp_path, {"demo/logo.png": "x", "demo/tool.py": "main = lambda: print('tool')\n", "demo-script": script}
    )
    module = env.cuext("build", tmp_path, "--install").module
    assert env.evaluate("demo._C", "m.__file__") == module["path"]
    assert Path(module["path"]).parent == env.site / "demo"
    assert (env.site / "demo/logo.png").read_text() == "x"
    described = env.evaluate("importlib.metadata", "m.version('demo'), m.requires('demo')")
    assert described == """1.2 ['absent-package>=1', 'other; extra == "x"']"""
    assert [env.run([env.python.with_name(name)]).stdout for name in ("demo-tool", "demo-script")] == [
        "tool\n",
        "script\n",
    ]
    env.succeeds([env.python, "-m", "pip", "uninstall", "--yes", "demo"])
    assert not (env.site / "demo").exists()


def test_installs_through_uv_where_there_is_no_pip(tmp_path, torch_packages, cache):
    env = Environment(tmp_path / "env", [torch_packages], cache)
    if env.run(["sh", "-c", "command -v uv"]).returncode != 0:
        pytest.skip("uv is not installed")
    project = projects.packaged(tmp_path / "project")
    for answer in (42, 2):
        env.cuext("build", projects.set_answer(project, answer), "--install").ok()
        assert env.evaluate("demo", "m.answer") == str(answer)
    assert (env.site / "demo-0.0.0.dist-info/INSTALLER").read_text().strip() == "uv"


def test_metadata_in_pyproject_toml(env, tmp_path):
    projects.packaged(tmp_path, name=None)
    projects.write(tmp_path, {"pyproject.toml": '[project]\nname = "Demo.Kit"\nversion = "3.0rc1"\n'})
    env.cuext("build", tmp_path, "--install").ok()
    assert env.evaluate("demo, importlib.metadata", "demo.answer, m.version('Demo.Kit')") == "42 3.0rc1"


@pytest.mark.parametrize("damage", ["int broken = ;", "int missing(); int eager = missing();"])
def test_a_failed_build_leaves_what_was_there(env, tmp_path, damage):
    project, out = projects.packaged(tmp_path / "project"), tmp_path / "out"
    env.cuext("build", project, "--install", "--out", out).ok()
    before = snapshot(env.site), snapshot(out)
    projects.write(project, {"src/answer.h": f"#define ANSWER 0\n{damage}\n", "demo/__init__.py": "changed = True\n"})
    report = env.cuext("build", project, "--install", "--out", out)
    assert (report.status, report.modules) == (1, [])
    assert (snapshot(env.site), snapshot(out)) == before


def test_one_failing_project_keeps_the_others_from_being_installed(env, tmp_path):
    good, bad = projects.packaged(tmp_path / "good"), projects.plain(tmp_path / "bad", name="bad", answer="oops")
    env.cuext("build", good, bad, "--install").fails("compile-failed")
    assert not (env.site / "demo").exists()


def test_an_intact_installation_is_left_alone_and_a_damaged_one_is_mended(env, tmp_path):
    path = Path(env.cuext("build", projects.packaged(tmp_path), "--install").module["path"])
    assert "installing" not in env.cuext("build", tmp_path, "--install").ok().stderr
    path.write_bytes(b"")
    env.cuext("build", tmp_path, "--install").ok()
    assert env.evaluate("demo", "m.answer") == "42"


def test_warns_when_another_copy_hides_what_was_installed(env, tmp_path):
    env.cuext("build", projects.plain(tmp_path / "old", answer=2), "--out", tmp_path / "out").ok()
    report = env.cuext("build", projects.plain(tmp_path / "new"), "--install", PYTHONPATH=tmp_path / "out").ok()
    assert str(tmp_path / "out") in words(report.finding("module-shadowed"))
    assert env.evaluate("_demo", "m.answer", PYTHONPATH=tmp_path / "out") == "2"


def test_out_replaces_an_earlier_build_and_nothing_else(env, tmp_path):
    project, out = projects.packaged(tmp_path / "project"), tmp_path / "out"
    projects.write(project, {"demo/old.py": ""})
    projects.write(out, {"notes.txt": "mine"})
    env.cuext("build", project, "--out", out).ok()
    (project / "demo/old.py").unlink()
    projects.packaged(project, setup="version='2'", answer=2)
    assert Path(env.cuext("build", project, "--out", out).module["path"]).parent == out / "demo"
    assert env.evaluate("demo", "m.answer", cwd=out) == "2"
    assert not (out / "demo/old.py").exists()
    assert sorted(path.name for path in out.iterdir()) == ["demo", "demo-2.dist-info", "notes.txt"]


def test_out_keeps_another_project_of_the_same_name(env, tmp_path):
    for module in ("_first", "_second"):
        env.cuext("build", projects.plain(tmp_path / module, module), "--out", tmp_path / "out").ok()
    assert env.evaluate("_first, _second", "_first.answer + m.answer", cwd=tmp_path / "out") == "84"


def test_out_does_not_overwrite_the_user_s_edit(env, tmp_path):
    project, out = projects.packaged(tmp_path / "project"), tmp_path / "out"
    env.cuext("build", project, "--out", out).ok()
    (out / "demo/__init__.py").write_text("edited = True\n")
    env.cuext("build", project, "--out", out).fails("output-conflict")
    assert (out / "demo/__init__.py").read_text() == "edited = True\n"


def test_out_into_the_project_itself_never_claims_its_sources(env, tmp_path):
    projects.write(projects.packaged(tmp_path), {"demo/extra/__init__.py": "mine = True\n"})
    setup = (tmp_path / "setup.py").read_text()
    (tmp_path / "setup.py").write_text(setup.replace("['demo']", "['demo', 'demo.extra']"))
    env.cuext("build", ".", "--out", ".", cwd=tmp_path).ok()
    (tmp_path / "setup.py").write_text(setup)
    env.cuext("build", ".", "--out", ".", cwd=tmp_path).ok()
    assert env.evaluate("demo.extra", "m.mine", cwd=tmp_path) == "True"
    env.cuext("verify", ".", cwd=tmp_path).ok()
