"""Binaries that plain pip built, against C++ sources; their copies; --fix and the guard."""

import shutil
import zipfile
from pathlib import Path

import bindings
import projects
import pytest
from harness import ROOT, words

PIP = ["-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
LONGER = ("int", "int", "int", "float", "bool")


@pytest.fixture(scope="module")
def pip_built(shared_env, tmp_path_factory):
    """A folder that pip has installed from, and what it put into site-packages."""
    folder = tmp_path_factory.mktemp("pip built")
    project = bindings.encoder(folder / "longer", LONGER, more='  m.def("decay", [](float) {});\n')
    shared_env.succeeds([shared_env.python, *PIP, project])
    shutil.copytree(shared_env.site, folder / "site")
    shared_env.reset()
    return folder


@pytest.fixture
def binary(env, pip_built):
    shutil.copytree(pip_built / "site", env.site, dirs_exist_ok=True)
    return next(env.site.glob("_encoder.*.so"))


def test_a_matching_pair_is_clean_as_far_as_signatures_go(env, binary, pip_built):
    report = env.cuext("verify", pip_built / "longer").ok()
    assert report.ids("warning") == ["no-fingerprint"]
    assert "only its signatures" in report.finding("no-fingerprint")["summary"]
    assert report.json["calls"] == {"checked": 1, "unresolved": []}
    copy = {"path": str(binary), "kind": "installed", "source": str(pip_built / "longer"), "loaded": True}
    assert report.json["verified"]["_encoder"]["copies"] == [{**copy, "distribution": "encoder 0.0.0"}]


def test_names_the_call_the_argument_and_the_folder_and_fix_cures_it(env, binary, pip_built, tmp_path):
    project = bindings.encoder(tmp_path, name="other")
    finding = env.cuext("verify", project).fails("stale-binary")
    assert finding["summary"] == (
        f"grid.py:7 passes 4 arguments to encode; the _encoder at {binary} takes 5 (extra: argument 3, int)"
    )
    assert finding["evidence"] == [
        "src/bindings.cpp:5 binds encode with 4 arguments; the binary takes 5 (extra: argument 3, int)",
        "the sources don't bind decay; the binary has it",
        f"Python loads {binary}",
        f"it was installed from {pip_built / 'longer'} (encoder 0.0.0, by pip)",
    ]
    fixed = env.cuext("verify", project, "--fix", "--strict").ok()
    assert (fixed.json["rebuilt"], "bindings.cpp" in fixed.stderr) == ([str(project)], False)
    assert env.evaluate("_encoder", "m.encode(1, 2, 3.0, True)") == "4"
    assert env.cuext("verify", project, "--fix").ok().json["rebuilt"] == []

    # Both distributions now list the file, and its fingerprint is the other project's.
    back = words(env.cuext("verify", pip_built / "longer").fails("stale-binary"))
    assert "takes 4 (missing: argument 3, int)" in back
    assert "changed: src/encoder.h" in back
    assert f"installed from {project} (other 0.0.0, by cuext)" in back


def test_equal_counts_of_other_types_and_a_name_that_the_binary_lacks(env, binary, tmp_path):
    more = '  m.def("decay", [](float) {});\n  m.def("fresh", [] {});\n#if 1\n  m.def("optional", [] {});\n#endif\n'
    project = bindings.encoder(tmp_path, ("int", "float", "int", "float", "bool"), more=more)
    finding = env.cuext("verify", project).fails("stale-binary")
    assert finding["summary"].startswith("src/bindings.cpp:5 binds encode with 5 arguments")
    assert finding["summary"].endswith("takes 5 others (argument 2 is int, not float); it is called at grid.py:7")
    assert finding["evidence"][:2] == ["src/bindings.cpp:8 binds fresh; the binary has none", f"Python loads {binary}"]


def test_a_call_that_no_rebuild_can_cure(env, binary, pip_built, tmp_path):
    project = shutil.copytree(pip_built / "longer", tmp_path / "project")
    projects.write(project, {"grid.py": bindings.ENCODER_CALLER.format(arguments="a")})
    report = env.cuext("verify", project, "--fix")
    fix = report.fails("stale-binary")["fix"]
    assert ("can't help" in fix["text"], fix["commands"], report.json["rebuilt"]) == (True, [], [])


def test_without_a_compiler_the_callers_are_still_checked(env, binary, tmp_path):
    bindings.encoder(tmp_path)
    finding = env.cuext("verify", tmp_path, "--nvcc", "/no/nvcc").fails("stale-binary")
    assert finding["summary"].endswith("takes 5")
    bindings.encoder(tmp_path, LONGER)
    unchecked = env.cuext("verify", tmp_path, "--nvcc", "/no/nvcc").ok().finding("no-fingerprint")
    assert "not compared" in unchecked["summary"]
    assert "/no/nvcc" in words(unchecked)


def test_sources_that_do_not_compile_are_not_passed_and_fix_leaves_the_binary(env, binary, tmp_path):
    before = binary.read_bytes()
    projects.write(bindings.encoder(tmp_path, LONGER), {"src/encoder.h": "#include <no/such.h>\n"})
    assert "no/such.h" in words(env.cuext("verify", tmp_path).ok().finding("no-fingerprint"))
    projects.write(tmp_path, {"grid.py": bindings.ENCODER_CALLER.format(arguments="a")})
    assert env.cuext("verify", tmp_path, "--fix").ids("error") == ["compile-failed", "stale-binary"]
    assert binary.read_bytes() == before


def test_lists_every_copy_and_replaces_the_one_that_wins(env, binary, tmp_path):
    project = bindings.encoder(tmp_path / "project")
    in_place = shutil.copy(binary, project)
    cached = tmp_path / "jit" / "_jit_encoder" / "_jit_encoder.so"
    projects.write(cached.parent, {cached.name: "", "build.ninja": "build a.o: compile /old$ clone/src/a.cpp\n"})
    report = env.cuext("verify", project, TORCH_EXTENSIONS_DIR=tmp_path / "jit")
    copies = report.json["verified"]["_encoder"]["copies"]
    assert [(each["path"], each["kind"], each["loaded"]) for each in copies] == [
        (in_place, "in place", True),
        (str(binary), "installed", False),
        (str(cached), "JIT cache", False),
    ]
    assert copies[2]["source"] == "/old clone/src"
    assert env.cuext("verify", project, "--fix").module["path"] == in_place


def test_another_project_s_editable_install_is_beaten_not_overwritten(env, pip_built, tmp_path):
    """The files are those that pip's editable install leaves, made without its second compile."""
    other = shutil.copytree(pip_built / "longer", tmp_path / "other")
    theirs = shutil.copy(next((pip_built / "site").glob("_encoder.*.so")), other)
    direct = f'{{"dir_info": {{"editable": true}}, "url": "{other.as_uri()}"}}'
    projects.write(env.site, {"other.pth": f"{other}\n", "other-1.dist-info/direct_url.json": direct})
    project = bindings.encoder(tmp_path / "project")
    assert f"installed as editable from {other}" in words(env.cuext("verify", project).fails("stale-binary"))
    assert env.cuext("verify", project, "--fix").module["path"].startswith(str(env.site))
    assert Path(theirs).read_bytes() == next((pip_built / "site").glob("_encoder.*.so")).read_bytes()


def test_the_guard_stops_a_program_before_it_calls(env, binary, pip_built, tmp_path):
    def start(project, **variables):
        projects.write(project, {"train.py": "import cuext; cuext.guard(__file__)\nprint('training')\n"})
        return env.run([env.python, project / "train.py"], PYTHONPATH=ROOT / "python", **variables)

    assert start(shutil.copytree(pip_built / "longer", tmp_path / "matching")).stdout == "training\n"
    stopped = start(bindings.encoder(tmp_path / "stale"))
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "VerifyError" in stopped.stderr
    assert "error[stale-binary]: grid.py:7 passes 4 arguments" in stopped.stderr
    assert start(tmp_path / "stale", CUEXT_GUARD=0).stdout == "training\n"


def test_a_module_that_is_left_to_the_jit_has_its_callers_compared_with_its_sources(env, tmp_path):
    (bindings.encoder(tmp_path, passed=3) / "setup.py").unlink()
    finding = env.cuext("verify", tmp_path).fails("stale-binary")
    assert finding["summary"].endswith("3 arguments to encode; the _jit_encoder that the JIT would build takes 4")
    assert finding["fix"]["commands"] == []


def test_cuda_sources_that_the_build_left_out(env, binary, pip_built, tmp_path):
    project = shutil.copytree(pip_built / "longer", tmp_path / "project")
    setup = (project / "setup.py").read_text().replace("'src/encoder.cpp'", "'src/encoder.cpp', 'src/kernel.cu'")
    projects.write(project, {"setup.py": setup, "src/kernel.cu": "__global__ void kernel() {}\n"})
    assert "extension-built-without-cuda" in env.cuext("verify", project).ok().ids("warning")


def test_changed_bytes_are_named_whether_or_not_loading_meets_them(env, binary):
    binary.write_bytes(binary.read_bytes().replace(b"encode (CUDA)", b"encode (\0\0\0\0)"))
    assert env.cuext("verify").ok().ids("warning") == ["binary-unreadable"]
    binary.write_bytes(binary.read_bytes().replace(b"PyErr_Occurred", b"PyErr_Occurrex"))
    assert "PyErr_Occurrex" in words(env.cuext("verify").fails("binary-unreadable"))


def test_a_package_that_wraps_a_top_level_binary_of_its_distribution(env, binary, tmp_path):
    wrapper = "import _encoder\ndef encode(x):\n    return _encoder.encode(x, 1, 1, 1.0, True)\n"
    files = {"fused/__init__.py": wrapper, "utils/__init__.py": "def log(): pass\n"}
    projects.write(env.site, {**files, "encoder-0.0.0.dist-info/top_level.txt": "_encoder\nfused\nutils\n"})
    script = "import fused, utils\nutils.log(1)\nfused.encode(1, fast=True)\n"
    projects.write(tmp_path, {"train.py": script, "utils.py": "def log(x): pass\n"})
    report = env.cuext("verify", tmp_path)
    assert report.fails("stale-binary")["summary"].startswith("train.py:3 passes fast to encode; the wrapper at")
    assert report.json["calls"] == {"checked": 2, "unresolved": []}


def test_a_zipped_egg_as_setup_py_install_leaves_it(env, pip_built, tmp_path):
    built = next((pip_built / "site").glob("_encoder.*.so"))
    with zipfile.ZipFile(env.site / "encoder-0.egg", "w") as egg:
        egg.write(built, built.name)
        egg.writestr("_encoder.py", "raise SystemExit('the stub that extracts it must not run')")
    projects.write(env.site, {"easy-install.pth": "./encoder-0.egg\n"})
    finding = env.cuext("verify", bindings.encoder(tmp_path)).fails("stale-binary")
    assert "it was installed (encoder-0.egg)" in finding["evidence"]
    assert finding["fix"]["commands"][0].endswith("--install")
