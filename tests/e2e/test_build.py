"""Recipes as projects write them, and what a build says when it fails."""

import shutil
import sys
from pathlib import Path

import projects
import pytest
from harness import Environment, committed, git, snapshot, words, write_program


def test_builds_and_leaves_the_project_untouched(env, tmp_path):
    before = snapshot(projects.packaged(tmp_path))
    report = env.cuext("build", tmp_path)
    assert report.module["name"] == "demo._C"
    assert report.pairing["proof"] == "torch"
    assert env.evaluate_built(report) == "42"
    assert snapshot(tmp_path) == before


def test_macros_and_flags_from_the_environment(env, tmp_path):
    flags = 'extra_compile_args={"nvcc": ["-DEXTRA=" + os.environ.get("DEMO_EXTRA", "1")]}'
    projects.plain(tmp_path, answer="(BASE + EXTRA)", extension=f'define_macros=[("BASE", "100")], {flags}')
    assert env.evaluate_built(env.cuext("build", tmp_path)) == "101"
    assert env.evaluate_built(env.cuext("build", tmp_path, DEMO_EXTRA=7)) == "107"


def test_a_project_s_own_build_ext_still_adjusts_its_flags(env, tmp_path):
    command = """
    class Build(BuildExtension.with_options(no_python_abi_suffix=True)):
        def build_extensions(self):
            self.extensions[0].define_macros.append(("LATE", "5"))
            super().build_extensions()
    """
    report = env.cuext("build", projects.plain(tmp_path, answer="LATE", before=command, command="Build"))
    assert Path(report.module["path"]).name == "_demo.so"
    assert env.evaluate_built(report) == "5"


def test_cuda_sources_are_declared_even_where_no_gpu_is_visible(env, tmp_path):
    before = """
    import torch
    assert torch.cuda.is_available() and os.environ["FORCE_CUDA"] == "1"
    major, minor = torch.cuda.get_device_capability()
    """
    projects.plain(tmp_path, answer="SM", before=before, extension='define_macros=[("SM", major * 10 + minor)]')
    assert env.evaluate_built(env.cuext("build", tmp_path, "--arch", "8.6", CUDA_VISIBLE_DEVICES="")) == "86"


def test_a_project_s_own_archs_yield_to_a_request(env, tmp_path):
    flags = 'extra_compile_args={"nvcc": ["-gencode", "arch=compute_20,code=sm_20", "-arch=sm_80"]}'
    projects.plain(tmp_path, answer="__CUDA_ARCH_LIST__", extension=flags)
    assert env.evaluate_built(env.cuext("build", tmp_path, CUDA_VISIBLE_DEVICES="")) == "800"
    report = env.cuext("build", tmp_path, "--arch", "8.6")
    assert env.evaluate_built(report) == "860"
    assert "project-flags-replaced" in report.ids("note")


@pytest.mark.slow
def test_generated_files_stay_out_of_the_project(env, tmp_path):
    before = 'open(os.path.join(here, "src/answer.h"), "w").write("#define ANSWER " + open("answer.txt").read())'
    projects.write(projects.plain(tmp_path, before=before), {"answer.txt": "8"})
    (tmp_path / "src/answer.h").unlink()
    for _ in range(2):  # the second time, a remembered recipe would lack the file
        assert env.evaluate_built(env.cuext("build", tmp_path, "--install")) == "8"
    assert not (tmp_path / "src/answer.h").exists()
    env.cuext("verify", tmp_path).ok()
    (tmp_path / "answer.txt").write_text("9")
    assert "answer.txt" in env.cuext("verify", tmp_path).fails("stale-binary")["summary"]


def test_sources_above_the_folder(env, tmp_path):
    project = projects.plain(
        tmp_path / "bindings/torch", extension='include_dirs=[os.path.join(here, "../../include")]'
    )
    projects.write(project, {"src/answer.h": "#include <library.h>\n"})
    projects.write(tmp_path, {"include/library.h": "#define ANSWER 11\n"})
    assert env.evaluate_built(env.cuext("build", project, "--install")) == "11"
    projects.write(tmp_path, {"include/library.h": "#define ANSWER 12\n"})
    assert "../../include/library.h" in env.cuext("verify", project).fails("stale-binary")["summary"]
    assert env.evaluate_built(env.cuext("build", project)) == "12"


def test_setup_py_can_ask_git_but_not_change_the_checkout(env, tmp_path):
    before = """
    import subprocess
    subprocess.run(["git", "tag", "from-setup"], check=True)
    tag = subprocess.check_output(["git", "describe", "--dirty"], text=True).strip()
    """
    projects.plain(tmp_path, before=before, extension="""define_macros=[("LABEL", f'"{tag}"')]""")
    git(committed(tmp_path), "tag", "-a", "v1.2", "-m", "v1.2")
    before = snapshot(tmp_path)
    assert env.evaluate_built(env.cuext("build", tmp_path), "m.label") == "v1.2"
    assert snapshot(tmp_path) == before


def test_relocatable_device_code(env, tmp_path):
    sources = ["src/binding.cpp", "src/kernel.cu", "src/device.cu"]
    projects.plain(tmp_path, sources=sources, extension='dlink=True, extra_compile_args={"nvcc": ["-rdc=true"]}')
    kernel = "__device__ int other();\n__global__ void call(int* out) { *out = other(); }\nint answer() { return 3; }\n"
    projects.write(tmp_path, {"src/kernel.cu": kernel, "src/device.cu": "__device__ int other() { return 1; }\n"})
    assert env.evaluate_built(env.cuext("build", tmp_path)) == "3"


def test_several_projects_and_modules_in_one_run(env, tmp_path):
    first, second = projects.plain(tmp_path / "a", name="a"), projects.packaged(tmp_path / "b", answer=2)
    setup = (first / "setup.py").read_text()
    other = 'ext_modules=[CUDAExtension("_other", ["src/binding.cpp", "src/kernel.cu"]), '
    (first / "setup.py").write_text(setup.replace("ext_modules=[", other))
    report = env.cuext("build", first, second, "--out", tmp_path / "out").ok()
    assert [module["name"] for module in report.modules] == ["_other", "_demo", "demo._C"]
    assert (
        env.evaluate("_other, _demo, demo", "_other.answer, _demo.answer, m.answer", cwd=tmp_path / "out") == "42 42 2"
    )


@pytest.mark.parametrize("difference", [{"name": "other"}, {"module": "_other"}])
def test_two_projects_that_would_replace_each_other_are_refused(env, tmp_path, difference):
    second = projects.plain(tmp_path / "b", **difference)
    env.cuext("build", projects.plain(tmp_path / "a"), second, "--install").fails("usage", 2)


def test_a_host_compiler_that_is_a_c_driver(env, tmp_path):
    compiler = write_program(tmp_path / "site-cc", 'exec gcc "$@"')
    report = env.cuext("build", projects.plain(tmp_path / "project"), "--host-compiler", compiler)
    assert (env.evaluate_built(report), report.pairing["host_compiler"]["path"]) == ("42", str(compiler))


def test_odd_characters_stay_text(tmp_path, torch_packages, pip_package):
    odd = "a b'c;$(touch hit)`touch hit`,#é"
    env = Environment(tmp_path / odd / "env", [torch_packages, pip_package], tmp_path / odd / "cache")
    label = "$(touch hit), `id`; it's"
    macros = f"define_macros=[('LABEL', {chr(34) + label + chr(34)!r})], include_dirs=[{odd!r}]"
    project = projects.plain(tmp_path / odd / odd, sources=["src/binding.cu", f"{odd}/{odd}.cu"], extension=macros)
    (project / odd).mkdir()
    (project / "src/binding.cpp").rename(project / "src/binding.cu")
    (project / "src/kernel.cu").rename(project / odd / f"{odd}.cu")
    (project / "src/answer.h").rename(project / odd / "answer.h")
    assert env.evaluate_built(env.cuext("build", project, "--install"), "m.label") == label
    (project / odd / "answer.h").write_text("#define ANSWER 43\n")
    finding = env.cuext("verify", project).fails("stale-binary")
    assert f"changed: {odd}/answer.h" in finding["evidence"]
    env.apply_fix(finding)
    assert env.evaluate("_demo", "m.answer") == "43"
    assert not list(tmp_path.rglob("hit"))


@pytest.mark.parametrize(("file", "place"), [("src/kernel.cu", "(4)"), ("src/binding.cpp", ":15:")])
def test_a_compile_error_names_the_user_s_file_and_line(env, tmp_path, file, place):
    with (projects.plain(tmp_path) / file).open("a") as source:
        source.write("int broken = undeclared_name;\n")
    finding = env.cuext("build", tmp_path).fails("compile-failed")
    assert finding["evidence"][0].startswith(f"{tmp_path}/{file}{place}")
    assert len(words(finding)) < 1000
    log = Path(finding["evidence"][-1].partition("full log: ")[2])
    assert "undeclared_name" in log.read_text()


def test_a_link_error(env, tmp_path):
    finding = env.cuext("build", projects.plain(tmp_path, extension='libraries=["absent"]')).fails("link-failed")
    assert "-labsent" in words(finding)


def test_a_module_that_would_not_import_is_an_error(env, tmp_path):
    projects.plain(tmp_path, sources=["src/binding.cpp"])
    assert "undefined symbol" in words(env.cuext("build", tmp_path).fails("import-failed"))


def test_a_module_that_lacks_only_a_python_package_is_delivered_with_a_warning(env, tmp_path):
    binding = projects.PLAIN_BINDING.replace(
        "  PyObject* module", '  if (!PyImport_ImportModule("later")) return nullptr;\n  PyObject* module'
    )
    report = env.cuext("build", projects.write(projects.plain(tmp_path), {"src/binding.cpp": binding}), "--install")
    assert report.ok().ids("warning") == ["not-checked"]
    projects.write(env.site, {"later.py": ""})
    assert env.evaluate("_demo", "m.answer") == "42"


def test_a_setup_py_that_changes_folder(env, tmp_path):
    projects.plain(tmp_path, sources=["binding.cpp", "kernel.cu"], before='os.chdir("src")')
    assert env.evaluate_built(env.cuext("build", tmp_path)) == "42"


def test_the_bundled_encoder_needs_only_the_binary(env, tmp_path):
    binary = shutil.copy(shutil.which("cuext", path=env.variables["PATH"]), tmp_path / "alone")
    # With the usual cache, in which the set-up has left the objects for the tests' own Python.
    command = [binary, "build", "hash-encoder", "--python", sys.executable, "--out", env.site]
    env.succeeds(command, CUEXT_CACHE_DIR=None)
    features = "tuple(m.HashEncoder(m.GridConfig(levels=4))(torch.rand(5, 3)).shape)"
    assert env.evaluate("cuext_hash_encoder", features) == "(5, 8)"
    assert env.cuext("verify", "hash-encoder").module["name"] == "cuext_hash_encoder._C"
