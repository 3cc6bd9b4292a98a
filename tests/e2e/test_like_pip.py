"""A module is what pip would make of the project, and its wheel lists the same files."""

import shutil
import sysconfig
import zipfile
from pathlib import Path

import generated
import projects
import pytest
import tiny
import wheels
from harness import words


def contents(env, folder, names):
    """Return the files of the wheel in `folder`, and what its modules say."""
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
        files = sorted(name.rpartition(".data/")[2] for name in archive.namelist() if ".dist-info/" not in name)
    modules = f"[__import__('importlib').import_module('pkg.' + name) for name in {names}]"
    return files, env.evaluate("pkg", f"*[(m.macros, m.linked) for m in {modules}], sep='\\n'", PYTHONPATH=folder)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 45))])
def test_a_generated_project_gives_the_same_values_and_files(env, tmp_path, seed):
    names, variables = generated.project(tmp_path / "project", seed)
    variables["TORCH_CUDA_ARCH_LIST"] = "8.6"
    env.cuext("wheel", tmp_path / "project", "--out", tmp_path / "ours", **variables).ok()
    pip = [env.python, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
    env.succeeds([*pip, "-w", tmp_path / "theirs", tmp_path / "project"], **variables)
    assert contents(env, tmp_path / "ours", names) == contents(env, tmp_path / "theirs", names)


def test_the_headers_and_libraries_that_python_s_own_flags_name_are_found(env, tmp_path):
    prefix = projects.write(
        tmp_path / "prefix", {"include/own.h": 'extern "C" int own();', "own.c": "own() { return 5; }"}
    )
    env.succeeds(["gcc", "-shared", "-fPIC", "-w", "own.c", "-o", "libown.so"], cwd=prefix)
    configured = dict(sysconfig.get_config_vars())
    configured["CFLAGS"] += f" -isystem {prefix}/include -B {prefix}/compiler_compat -flto=no-such-value"
    configured["LDSHARED"] += f" -L{prefix} -Wl,-rpath,{prefix}"
    projects.write(tmp_path / "site", {"_sysconfigdata_test.py": f"build_time_vars = {configured}"})
    project = tiny.project(tmp_path / "project", "_demo", "own()", extension="libraries=['own']")
    (project / "binding.cpp").write_text("#include <own.h>\n" + (project / "binding.cpp").read_text())
    report = env.cuext("build", project, PYTHONPATH=tmp_path / "site", _PYTHON_SYSCONFIGDATA_NAME="_sysconfigdata_test")
    assert env.evaluate_built(report) == "5"


def test_with_both_variables_torch_s_builder_takes_the_flags_for_c(env, tmp_path):
    project = tiny.project(tmp_path, "_demo", "VALUE")
    assert env.evaluate_built(env.cuext("build", project, CFLAGS="-DVALUE=1", CXXFLAGS="-DVALUE=2")) == "1"


def two_modules(folder, optional):
    setup = f"""
        from setuptools import Extension, setup
        def module(name, **more):
            return Extension(name, [name + ".cpp"], define_macros=[("TORCH_EXTENSION_NAME", name)], **more)
        setup(name="demo", ext_modules=[module("broken", optional={optional}), module("whole")])
        """
    whole = projects.PLAIN_BINDING + "int answer() { return 3; }"
    return projects.write(folder, {"setup.py": setup, "whole.cpp": whole, "broken.cpp": "int x = ;"})


def test_an_optional_extension_that_fails_is_left_out(env, tmp_path):
    report = env.cuext("build", two_modules(tmp_path, True), "--install")
    assert report.module["name"] == "whole" and env.evaluate("whole", "m.answer") == "3"
    assert "optional broken is left out" in words(report.finding("compile-failed"))
    env.cuext("verify", tmp_path).ok()
    env.cuext("build", two_modules(tmp_path, False)).fails("compile-failed")


@pytest.mark.slow
def test_a_project_that_catches_a_failed_compile_gets_its_other_way(env, tmp_path):
    before = """
        class Build(BuildExtension):
            def build_extension(self, extension):
                try:
                    super().build_extension(extension)
                except Exception:
                    extension.define_macros.append(("SECOND_TRY", os.environ["SECOND_TRY"]))
                    super().build_extension(extension)
        """
    project = tiny.project(tmp_path, "_demo", "SECOND_TRY", before=before, command="Build")
    report = env.cuext("build", project, SECOND_TRY="4")
    assert env.evaluate_built(report) == "4" and "another way" in report.finding("compile-failed")["summary"]
    assert "SECOND_TRY" in words(env.cuext("build", project, SECOND_TRY="+").fails("compile-failed"))


BDIST_WHEEL = """
    from setuptools import Command
    class Usual(Command):
        __module__, user_options = "wheel.bdist_wheel", []
        initialize_options = finalize_options = run = lambda self: None
        get_tag = lambda self: ("py3", "none", "linux")
    class Wheel(Usual):
        def run(self):
            self.distribution.ext_modules[0].define_macros.append(("HOOK", "1"))
            {}
    """


@pytest.mark.parametrize(
    ("rest", "answer"),
    [
        ("super().run(); os._exit(1)", "1"),
        ("if os.system('exit 1'): os._exit(1)\n            else: super().run()", "0"),
    ],
    ids=["builds", "may download"],
)
def test_a_bdist_wheel_runs_only_if_it_always_builds(env, tmp_path, rest, answer):
    project = tiny.project(
        tmp_path / "p", "_demo", before=BDIST_WHEEL.format(rest), command='BuildExtension, "bdist_wheel": Wheel'
    )
    source = "#ifndef HOOK\n#define HOOK 0\n#endif\nint answer() { return HOOK; }\n"
    projects.write(project, {"binding.cpp": projects.PLAIN_BINDING + source})
    wheel = wheels.only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist"))
    shutil.unpack_archive(wheel, tmp_path / "out", "zip")
    assert "-py3-none-" in wheel.name and env.evaluate("_demo", "m.answer", PYTHONPATH=tmp_path / "out") == answer


def metadata_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return next(archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA"))


@pytest.mark.parametrize(
    ("declared", "symbol", "is_stable"),
    [("int32_t aoti_torch_dtype_uint8()", "aoti_torch_dtype_uint8()", True), ("", "at::get_num_threads() * 0", False)],
    ids=["stable", "unstable"],
)
def test_an_abi3_wheel_keeps_its_tags_and_if_torch_allows_its_range(env, tmp_path, declared, symbol, is_stable):
    setup = "install_requires=['torch>=2.1'], options={'bdist_wheel': {'py_limited_api': 'cp39'}}"
    project = tiny.project(tmp_path / "p", "_demo", symbol, setup=setup, extension="py_limited_api=True")
    top = f'#include <stdint.h>\nextern "C" {{ {declared}; }}\nnamespace at {{ int get_num_threads(); }}\n'
    (project / "binding.cpp").write_text(top + (project / "binding.cpp").read_text())
    wheel = wheels.only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist"))
    assert "-cp39-abi3-manylinux" in wheel.name
    metadata = metadata_of(wheel).replace(" (", "").replace(")", "")
    assert ("torch>=2.1" in metadata, "torch==" in metadata) == (is_stable, not is_stable)
    taken = env.cuext("build", project, "--prebuilt", wheel.parent, "--install")
    assert "no-prebuilt-wheel" not in taken.ids("warning") and env.evaluate("_demo", "m.answer") == "0"
    assert (b"stable-abi" in Path(taken.module["path"]).read_bytes()) == is_stable


def test_code_for_a_family_of_gpus_stays_so_for_another_of_them(env, tmp_path):
    project = projects.plain(
        tmp_path, extension="extra_compile_args={'nvcc': ['-gencode=arch=compute_100f,code=sm_100f']}"
    )
    guard = "#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FAMILY_SPECIFIC__)\n#error plain\n#endif\n"
    projects.write(project, {"src/answer.h": guard + "#define ANSWER 6\n"})
    if "compute_103" not in env.succeeds([env.cuext("doctor").pairing["nvcc"]["path"], "--list-gpu-arch"]).stdout:
        pytest.skip("this nvcc has no families")
    assert b"archs\t10.3f" in Path(env.cuext("build", project, "--arch", "10.3").module["path"]).read_bytes()


def test_a_folder_that_only_nvcc_is_given_serves_c_plus_plus_too(env, tmp_path):
    project = projects.plain(tmp_path, extension="extra_compile_args={'nvcc': ['-I' + here + '/vendored']}")
    binding = "#include <lib/label.h>\n" + projects.PLAIN_BINDING
    projects.write(project, {"vendored/lib/label.h": '#define LABEL "found"\n', "src/binding.cpp": binding})
    report = env.cuext("build", project)
    assert env.evaluate_built(report, "m.label") == "found" and "project-flags-replaced" in report.ids("warning")


@pytest.mark.slow
def test_a_folder_in_nvcc_prepend_flags_is_searched_before_the_project_s(env, tmp_path):
    headers = {f"{name}/which.h": f"#define WHICH {number}\n" for number, name in enumerate(["own", "early", "late"])}
    projects.write(tmp_path, headers)
    files = {
        "setup.py": projects.setup_py(
            ["binding.cpp", "answer.cu"], "_demo", extension="include_dirs=[here + '/../own']"
        ),
        "binding.cpp": projects.PLAIN_BINDING,
        "answer.cu": "#include <which.h>\nint answer() { return WHICH; }\n",
    }
    variables = {"NVCC_PREPEND_FLAGS": f"-I{tmp_path}/early", "NVCC_APPEND_FLAGS": f"-I{tmp_path}/late"}
    assert env.evaluate_built(env.cuext("build", projects.write(tmp_path / "project", files), **variables)) == "1"


def test_the_jit_takes_torch_s_headers_for_the_system_s_and_fills_its_build_directory(env, tmp_path):
    script = """
        import os, torch.utils.cpp_extension as builder
        os.makedirs("built/own", exist_ok=True)
        open("built/own/patchlevel.h", "w").write("#define ANSWER 7")
        flags = ["-Iown", "-Werror", "-Wpadded"]
        print(builder.load("_placed", ["binding.cpp"], extra_cflags=flags, build_directory="built").answer)
        """
    source = projects.PLAIN_BINDING + "#include <patchlevel.h>\nint answer() { return ANSWER; }\n"
    projects.write(tmp_path, {"script.py": script, "binding.cpp": source})
    assert env.succeeds(["cuext", "run", "--", env.python, "script.py"], cwd=tmp_path).stdout == "7\n"
    assert env.evaluate("_placed", "m.answer", PYTHONPATH=tmp_path / "built") == "7"


def test_a_kernel_s_template_that_another_file_instantiates_links(env, tmp_path):
    declared = "template <typename T> __global__ void fill(T* out)"
    sources = ("src/binding.cpp", "src/kernel.cu", "src/caller.cu")
    project = projects.plain(tmp_path, sources=sources, extension="libraries=['nvToolsExt']")
    kernel = declared + " { *out = 1; }\ntemplate __global__ void fill<int>(int*);\n"
    caller = declared + ";\nvoid launch() { fill<int><<<1, 1>>>(nullptr); }\nint answer() { return 2; }\n"
    projects.write(project, {"src/kernel.cu": kernel, "src/caller.cu": caller})
    assert env.evaluate_built(env.cuext("build", project)) == "2"


def test_a_source_with_a_standard_of_c_is_c_under_torch_s_builder_too(env, tmp_path):
    source = projects.PLAIN_BINDING.replace("nullptr", "NULL") + "int answer(void) { return sizeof 'a'; }"
    setup = projects.setup_py(["binding.c"], "_demo", extension="extra_compile_args=['-std=c99']")
    projects.write(tmp_path, {"binding.c": source, "setup.py": setup})
    assert env.evaluate_built(env.cuext("build", tmp_path)) == "4"


def test_a_repaired_source_that_is_packed_beside_a_generated_one_is_not_stale(env, tmp_path):
    before = "open('made.h', 'w').write('#define MADE 5')"
    project = tiny.project(tmp_path, "_demo", "MADE", before=before, setup="data_files=[('share', ['binding.cpp'])]")
    source = project / "binding.cpp"
    source.write_text('#include "made.h"\nenum { NPY_DOUBLE = 12, KIND = PyArray_DOUBLE };\n' + source.read_text())
    assert env.cuext("build", project, "--install").ok().ids("warning") == ["removed-numpy-api"]
    env.cuext("verify", project).ok()


def test_a_name_that_numpy_removed_is_not_blamed_on_cuda(env, tmp_path):
    projects.write(tmp_path, {"setup.py": "raise SystemExit(1)\n", "a.cpp": "int kind = PyArray_DOUBLE;\n"})
    assert "that NumPy 2 lacks" in str(env.cuext("doctor", tmp_path).json)
