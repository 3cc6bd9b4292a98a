"""`build -e`: Python edits count at once, and no later install freezes them."""

import json

import projects
import pytest
import tiny

LAYOUTS = {
    "flat": ("demo", "packages=['demo']"),
    "src": ("src/demo", "packages=['demo'], package_dir={'': 'src'}"),
    "renamed": ("python", "packages=['demo'], package_dir={'demo': 'python'}"),
}


def project_in(folder, layout="flat"):
    package, setup = LAYOUTS[layout]
    setup += ", entry_points={'console_scripts': ['demo-tool = demo:main']}"
    script = "import torch\nfrom ._C import answer\nword = 'old'\ndef main(): print(word)\n"
    return tiny.project(folder, setup=setup, files={f"{package}/__init__.py": script}), folder / package / "__init__.py"


def edit(script):
    script.write_text(script.read_text().replace("'old'", "'edited'"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_of_python_counts_at_once(env, tmp_path, layout):
    project, script = project_in(tmp_path / "it's p", layout)
    assert env.cuext("build", project, "-e").ok().ids("warning") == []
    edit(script)
    assert env.evaluate("demo", "m.word, m.answer, m.__file__") == f"edited 42 {script}"
    assert env.cuext("verify", project).ok().ids("warning") == []


def test_it_is_an_editable_install_to_pip_and_stays_one(env, tmp_path):
    project, script = project_in(tmp_path)
    env.cuext("build", project, "-e").ok()
    listed = json.loads(env.succeeds([env.python, "-m", "pip", "list", "-e", "--format=json"]).stdout)
    assert [(each["name"], each["editable_project_location"]) for each in listed] == [("demo", str(project))]
    again = env.cuext("build", project, "-e")
    assert again.module["cached"] and "installing" not in again.stderr

    tiny.set_answer(project, 42, 43)
    assert "editable-install" in env.cuext("build", project, "--install").ok().ids("note")
    edit(script)
    assert env.evaluate("demo", "m.word, m.answer") == "edited 43"
    assert env.succeeds([env.python.with_name("demo-tool")]).stdout == "edited\n"
    env.succeeds([env.python, "-m", "pip", "uninstall", "-y", "demo"])
    assert env.run([env.python, "-c", "import demo"]).returncode == 1 and script.exists()


@pytest.mark.slow
def test_pip_s_editable_install_stays_one_and_another_folder_s_is_replaced_with_a_warning(env, tmp_path):
    project, script = project_in(tmp_path / "first")
    projects.write(project, {"pyproject.toml": ""})
    env.succeeds([env.python, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "-e", project])
    tiny.set_answer(project, 42, 44)
    env.cuext("build", project, "--install").ok()
    edit(script)
    assert env.evaluate("demo", "m.word, m.answer") == "edited 44"
    other, _ = project_in(tmp_path / "second")
    assert "editable-install" in env.cuext("build", other, "--install").ok().ids("warning")
    assert env.evaluate("demo", "m.word, m.answer") == "old 42"


def test_a_bundled_extension_has_nothing_to_edit(env):
    env.cuext("build", "rasterizer", "-e").fails("usage", status=2)
