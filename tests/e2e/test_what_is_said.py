"""A report says what needs action, and keeps the rest for -v and --json."""

import re
import shlex
from pathlib import Path

import projects
import pytest
from harness import BINARY, write_program


def ids_in(env, *arguments, **variables):
    return re.findall(r"^\w+\[([\w-]+)\]", env.run([BINARY, *arguments], **variables).stdout, re.M)


def test_what_needs_no_action_is_left_to_verbose_and_json(env, tmp_path):
    pinned = "extra_compile_args={'cxx': [], 'nvcc': ['-gencode=arch=compute_80,code=sm_80']}"
    build = ["build", projects.plain(tmp_path, extension=pinned), "--arch", "9.0"]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert ids_in(env, *build, **hidden) == []
    assert "::" not in env.succeeds([BINARY, *build], GITHUB_ACTIONS="true", **hidden).stderr
    report = env.cuext(*build, **hidden).ok()
    assert ids_in(env, *build, "-v", **hidden) == report.ids("note") == ["no-gpu", "project-flags-replaced"]
    assert report.json["no_action"] == [0, 1]


def test_a_compiler_that_was_passed_over_matters_to_doctor_and_after_a_failure(env, tmp_path):
    write_program(tmp_path / "broken-g++", "exit 1")
    broken = {"CXX": tmp_path / "broken-g++"}
    project = projects.plain(tmp_path / "project")
    assert "host-compiler-missing" in env.cuext("build", project, **broken).ok().ids("warning")
    assert "host-compiler-missing" not in ids_in(env, "build", project, **broken)
    assert "host-compiler-missing" in ids_in(env, "build", project, "--strict", **broken)
    assert "host-compiler-missing" in ids_in(env, "doctor", **broken)
    projects.write(project, {"src/kernel.cu": "nonsense"})
    assert ids_in(env, "build", project, **broken)[:2] == ["compile-failed", "host-compiler-missing"]


@pytest.mark.parametrize("source", ["src/kernel.cu", "src/binding.cpp"])
def test_a_failed_compile_counts_its_errors(env, tmp_path, source):
    project = projects.plain(tmp_path)
    for count, said in [(1, "(1 error)"), (3, "(3 errors; the first is shown)")]:
        projects.write(project, {source: "".join(f"int f{n}() {{ return lost{n}; }}\n" for n in range(count))})
        finding = env.cuext("build", project, "--arch", "8.0;9.0").fails("compile-failed")
        assert finding["summary"] == f"{source} does not compile {said}" and "lost0" in finding["evidence"][0]


@pytest.mark.slow
def test_a_repository_gets_advice_that_fits_it(env):
    aged = "extra_compile_args={'cxx': ['-std=c++14'], 'nvcc': ['-std=c++14']}"
    for name in ("a", "b"):
        projects.plain(env.cwd / name, f"_{name}", name=name, extension=aged)
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    (command,) = env.cuext("doctor", ".", **hidden).finding("arch-list-empty")["fix"]["commands"]
    assert [Path(folder).name for folder in shlex.split(command)[-2:]] == ["a", "b"]
    text = env.succeeds([BINARY, "build", ".", "--install", "--arch", "8.0"]).stdout
    assert (text.count("warning[cxx-standard-too-old]"), text.count("fix:")) == (2, 1)

    projects.plain(env.cwd / "c", "_c", name="c", extension="include_dirs=['third_party/lib']")
    modules = '[submodule "lib"]\npath = c/third_party/lib\nurl = https://example.org/lib\n'
    fallback = "try:\n    import _c\nexcept ImportError:\n    from torch.utils.cpp_extension import load\n"
    projects.write(env.cwd, {".gitmodules": modules, "c/use.py": fallback + "    _c = load('_c', ['src/kernel.cu'])\n"})
    projects.write(env.cwd, {"c/src/kernel.cu": "#include <lib.h>\n"})
    (env.cwd / "c/third_party/lib").mkdir(parents=True)
    text = env.run([BINARY, "build", ".", "--install"]).stdout
    assert "name the others' folders: a b\n" in text and text.splitlines()[-1].startswith("Nothing was installed")
    assert (
        env.succeeds([BINARY, "verify", "."]).stdout.splitlines()[-1] == "Checked 3 modules: 2 up to date, 1 missing."
    )
