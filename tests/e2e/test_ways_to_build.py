"""Every usual way in which a project is built. The backends and Cython are the real ones, which cuext fetches."""

from pathlib import Path

import faulty
import projects
import pytest
import tiny
import wheels
from harness import committed, snapshot, words

BINDING = projects.PLAIN_BINDING.replace("TORCH_EXTENSION_NAME", "_C")
PYPROJECT = """
    [build-system]
    requires = ["{}", "torch"]
    build-backend = "{}"
    [project]
    name = "demo"
    version = "1.0"
    """
BACKENDS = {
    "scikit-build-core": {
        "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.18)
            project(demo CXX)
            find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
            set(EXTRA 0 CACHE STRING "")
            Python_add_library(_C MODULE binding.cpp answer.cpp WITH_SOABI)
            target_compile_definitions(_C PRIVATE EXTRA=${EXTRA})
            install(TARGETS _C DESTINATION demo)
            """,
    },
    "meson-python": {
        "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
        "meson_options.txt": "option('extra', type: 'string', value: '0')",
        "meson.build": """
            project('demo', 'cpp')
            python = import('python').find_installation(pure: false)
            python.extension_module('_C', 'binding.cpp', 'answer.cpp', subdir: 'demo', install: true,
                                    cpp_args: '-DEXTRA=' + get_option('extra'))
            python.install_sources('demo/__init__.py', subdir: 'demo')
            """,
    },
}
SETTINGS = {"scikit-build-core": "cmake.define.EXTRA=100", "meson-python": "setup-args=-Dextra=100"}


def set_answer(project, value):
    """The source needs a repair."""
    projects.write(project, {"answer.cpp": f"int answer() {{ return FLT_MAX > 0 ? {value} + EXTRA : 0; }}\n"})


def compiled(report):
    return sorted(source for sources in report.ok().json["compiled"].values() for source in sources)


@pytest.mark.parametrize("backend", ["scikit-build-core", pytest.param("meson-python", marks=pytest.mark.slow)])
def test_a_pyproject_toml_alone(env, tmp_path, backend):
    files = {**BACKENDS[backend], "binding.cpp": BINDING, "demo/__init__.py": "from ._C import answer\n"}
    project = projects.write(tmp_path / "project", files)
    set_answer(project, 1)
    before, setting = snapshot(project), ["-C", SETTINGS[backend]]
    assert backend in env.cuext("doctor", project).fails("build-requirement-missing")["summary"]

    first = env.cuext("build", project, "--install", *setting)
    assert first.module["name"] == "demo._C" and env.evaluate("demo", "m.answer") == "101"
    assert "missing-std-include" in first.ids("warning") and snapshot(project) == before
    assert not [entry for entry in env.site.iterdir() if not entry.name.startswith(("demo", "borrowed"))]
    env.cuext("doctor", project).ok()
    env.cuext("verify", project).ok()

    set_answer(project, 2)
    env.cuext("verify", project).fails("stale-binary")
    env.cuext("verify", project, "--fix").ok()
    assert env.evaluate("demo", "m.answer") == "102"
    set_answer(project, 3)
    assert [name.rpartition("/")[2] for name in compiled(env.cuext("build", project, "-e", *setting))] == ["answer.cpp"]
    assert env.evaluate("demo", "m.answer, m.__file__") == f"103 {project}/demo/__init__.py"

    command = [env.python, "-c", "import demo; print(demo.answer)"]
    assert faulty.debug(env, *command, options=["--no-sanitizer", "--project", project]).ok().stderr.endswith("3\n")
    assert wheels.only_wheel(env.cuext("wheel", project, "--out", tmp_path / "dist")).name.startswith("demo-1.0+")


def test_a_pyproject_toml_that_is_broken_is_named(env, tmp_path):
    projects.write(tmp_path, {**BACKENDS["scikit-build-core"], "pyproject.toml": "[build-system", "a.cpp": ""})
    assert "pyproject.toml" in env.cuext("build", tmp_path).fails("config-invalid", status=2)["summary"]


LIBRARY = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(core CXX)\nadd_library(core {} core.cpp)\n"
    "add_executable(example example.cpp)\n",
    "example.cpp": "no longer compiles",
    "binding/binding.cpp": projects.PLAIN_BINDING,
}


@pytest.mark.parametrize(
    ("kind", "before", "extension"),
    [
        (
            "SHARED",
            "assert os.path.exists('../build/libcore.so'), 'build it first'",
            "libraries=['core'], library_dirs=['../build'], extra_link_args=['-Wl,-rpath,' + here + '/../build']",
        ),
        ("STATIC", "", "extra_objects=[here + '/../lib/libcore.a']"),
    ],
    ids=["looked for", "only linked"],
)
def test_a_library_that_cmake_has_to_build_first(env, tmp_path, kind, before, extension):
    setup = projects.setup_py(["binding.cpp"], "_demo", before=before, extension=extension)
    files = {**LIBRARY, "CMakeLists.txt": LIBRARY["CMakeLists.txt"].format(kind), "binding/setup.py": setup}
    root = committed(projects.write(tmp_path, {**files, "core.cpp": "int answer() { return 5; }"}))
    assert "_demo" in env.succeeds(["cuext", "doctor", root]).stdout
    env.cuext("build", root, "--install").ok()
    assert env.evaluate("_demo", "m.answer") == "5" and not (root / "build").exists()
    env.cuext("verify", root).ok()
    projects.write(root, {"core.cpp": "int answer() { return 6; }"})
    assert "core.cpp" in words(env.cuext("verify", root).fails("stale-binary"))


WRAPPER = """
    import importlib, os, shutil
    import torch.utils.cpp_extension
    def get_plugin(name, sources, folder):
        copies = os.path.join(torch.utils.cpp_extension._get_build_directory(name, False), "copies")
        os.makedirs(copies, exist_ok=True)
        sources = [shutil.copy(os.path.join(folder, source), copies) for source in sources]
        torch.utils.cpp_extension.load(name=name, sources=sources, build_directory=copies)
        return importlib.import_module(name)
    """
OPERATOR = """
    import os
    from .. import plugins
    def _init():
        return plugins.get_plugin("{0}_plugin", ["{0}.cpp"], os.path.dirname(__file__))
    def apply(x):
        return x + _init().answer
    """


def test_a_jit_build_behind_a_wrapper(env, tmp_path):
    files = {"lib/__init__.py": "", "lib/ops/__init__.py": "", "lib/plugins.py": WRAPPER}
    for name, value in (("first", 3011), ("second", 3012)):
        files[f"lib/ops/{name}.py"] = OPERATOR.format(name)
        files[f"lib/ops/{name}.cpp"] = projects.PLAIN_BINDING + f"int answer() {{ return {value}; }}"
    files |= {"other/plugins.py": "def get_plugin(*_): pass", "other/ops/third.py": OPERATOR.format("third") + "1 / 0"}
    root = projects.write(tmp_path / "root", files)
    assert [module["name"] for module in env.cuext("build", root).ok().modules] == ["first_plugin", "second_plugin"]
    command = ["cuext", "run", "--", env.python, "-c", "from lib.ops import second; print(second.apply(1))"]
    process = env.succeeds(command, cwd=root, TORCH_EXTENSIONS_DIR=tmp_path / "jit")
    assert process.stdout == "3013\n" and "compiled" not in process.stderr


OPT_IN = """
    import os, sys
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CppExtension
    modules = []
    given = [word for word in sys.argv if word.startswith("--value=")]
    wanted = "--with_ops" in sys.argv or os.environ.get("DEMO_OPS")
    sys.argv = [word for word in sys.argv if word not in ("--with_ops", *given)]
    if wanted:
        modules.append(CppExtension("_demo", ["binding.cpp"], define_macros=[("VALUE", (given or ["1"])[0][-1])]))
    setup(name="demo", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
    """


def test_arguments_for_setup_py(env, tmp_path):
    project = projects.write(tiny.project(tmp_path, "_demo", "VALUE"), {"setup.py": OPT_IN})
    refusal = env.cuext("build", project).fails("no-extension", status=2)
    assert "--with_ops DEMO_OPS" in words(refusal) and "--setup-arg=--with_ops" in refusal["fix"]["text"]
    assert "--with_ops" in words(env.cuext("doctor", project).finding("no-extension"))
    env.cuext("build", project, "-C", "cmake.args=-G").fails("usage", status=2)

    env.cuext("build", "--setup-arg", "--with_ops", project, "-C", "--build-option=--value=2", "--install").ok()
    env.cuext("verify", project).ok()
    tiny.set_answer(project, "VALUE", "10 * VALUE")
    env.cuext("verify", project, "--fix").ok()
    assert env.evaluate("_demo", "m.answer") == "20"

    config = 'setup-args = ["--with_ops"]\n[config-settings]\n--build-option = "--value={}"\n'
    projects.write(project, {"cuext.toml": config.format(3)})
    env.cuext("build", project, "--install").ok()
    assert env.evaluate("_demo", "m.answer") == "30"
    projects.write(project, {"cuext.toml": config.format(4)})
    assert "VALUE=4" in words(env.cuext("verify", project).fails("stale-binary"))


def test_a_token_in_a_build_requirement_is_not_shown(env, tmp_path):
    needs = '[build-system]\nrequires = ["own-tool @ https://me:s3cret@example.invalid/own.zip"]\n'
    project = projects.write(tmp_path, {"pyproject.toml": needs, "setup.py": "import own_tool\n", "a.cpp": ""})
    report = env.cuext("build", project)
    assert "https://****@example.invalid/own.zip" in report.fails("build-requirement-missing")["summary"]
    assert "s3cret" not in str(report.json)


def test_cython_is_named_and_with_install_fetched_for_the_build_alone(env, tmp_path):
    setup = "from setuptools import Extension, setup\nsetup(name='demo', ext_modules=[Extension('fast', ['fast.pyx'])])"
    project = projects.write(tmp_path, {"setup.py": setup, "fast.pyx": "cdef int x = 6\nanswer = x * 7\n"})
    assert "cython" in env.cuext("build", project).fails("build-requirement-missing")["summary"]
    offline = env.cuext("build", project, "--install", PIP_NO_INDEX=1, PIP_FIND_LINKS=None)
    assert "Fetching failed" in offline.fails("build-requirement-missing")["fix"]["text"]
    env.cuext("build", project, "--install", CFLAGS="-O0").ok()
    assert env.evaluate("fast", "m.answer, __import__('importlib.util').util.find_spec('Cython')") == "42 None"

    aged = {"setup.py": setup.replace(".pyx", ".c"), "fast.c": "/* Generated by Cython 0.25.2 */\n#error too old\n"}
    source = "import numpy as np\ncimport numpy as np\ndef half(np.float x): return x / 2\n"
    source += "cdef np.int_t whole = np.int(7.5)\nanswer = whole / 2, half(0.1), np.NPY_OWNDATA\n"
    projects.write(project, {**aged, "fast.pyx": source})
    assert "aged-cython" in env.cuext("build", project, "--install", CFLAGS="-O0").ok().ids("warning")
    assert env.evaluate("fast", "m.answer") == "(3, 0.05, 4)"
    env.cuext("verify", project).ok()


def test_a_requirement_that_setup_py_asks_for_in_its_own_words_is_named(env, tmp_path):
    project = tiny.project(tmp_path, before="raise ImportError('Demo requires Versioneer >= 0.29. Please install it.')")
    assert "versioneer" in env.cuext("build", project).fails("build-requirement-missing")["summary"]


def test_a_name_from_an_import_alone_is_never_fetched(env, tmp_path):
    report = env.cuext("build", tiny.project(tmp_path, before="import no_such_helper"), "--install")
    assert report.status == 1 and "no_such_helper" in report.text and "fetching" not in report.stderr


def test_the_look_ups_of_numpy_distutils_work_without_it(env, tmp_path):
    before = """
        import sys, numpy
        numpy.__path__[:] = []
        import numpy.distutils.system_info as system
        assert not system.get_info("openblas_of_another_name")
        """
    (tmp_path / "libfound.a").write_text("!<arch>\n")
    project = tiny.project(tmp_path / "p", "_demo", before=before, extension="**system.get_info('found')")
    assert b"-lfound" in Path(env.cuext("build", project, LIBRARY_PATH=tmp_path).module["path"]).read_bytes()


def test_a_project_that_imports_numpy_distutils_is_still_recorded(env, tmp_path):
    report = env.cuext("build", tiny.project(tmp_path, "_demo", 12, before="import numpy.distutils.system_info"))
    assert env.evaluate_built(report) == "12" and "own build" not in report.stderr


@pytest.mark.slow
def test_a_setup_py_for_scikit_build(env, tmp_path):
    lists = BACKENDS["scikit-build-core"]["CMakeLists.txt"]
    setup = "from skbuild import setup\nsetup(name='demo', version='1', packages=['demo'])"
    files = {"CMakeLists.txt": lists, "setup.py": setup, "binding.cpp": BINDING, "demo/__init__.py": ""}
    set_answer(projects.write(tmp_path, files), 13)
    env.cuext("build", tmp_path, "--install").ok()
    assert env.evaluate("demo._C", "m.answer") == "13"


def test_a_project_for_torch_utils_ffi_is_called_so(env, tmp_path):
    projects.write(
        tmp_path, {"lib/nms/build.py": "from torch.utils.ffi import create_extension\n", "lib/nms/nms.c": ""}
    )
    for command in ("build", "doctor"):
        finding = env.cuext(command, tmp_path).fails("removed-torch-api")
        assert "torch.utils.ffi" in finding["summary"] and "lib/nms/build.py" in words(finding)


@pytest.mark.slow
def test_keep_going_delivers_what_builds_and_lists_the_rest(env, tmp_path):
    tiny.project(tmp_path / "a_setup", "_a", before="raise RuntimeError('no')", name="a")
    tiny.project(tmp_path / "b_compile", "_b", "nonsense", name="b")
    tiny.project(tmp_path / "c_import", "_c", "[] { int absent(); return absent(); }()", name="c")
    tiny.project(tmp_path / "d_whole", "_d", 4, name="d")
    tiny.project(tmp_path / "e_twin", "_d", 5, name="e")
    report = env.cuext("build", tmp_path, "--install", "--keep-going")
    assert report.status == 1 and [module["name"] for module in report.modules] == ["_d"]
    assert sorted(report.json["failed"]) == [
        str(tmp_path / name) for name in ("a_setup", "b_compile", "c_import", "e_twin")
    ]
    assert {"setup-failed", "compile-failed", "usage"} < set(report.ids("error"))
    assert env.evaluate("_d", "m.answer") == "4"


def test_a_script_of_another_name_with_a_helper_elsewhere_and_a_second_copy(env, tmp_path):
    for name in ("first", "second"):
        project = tiny.project(
            tmp_path / name / "ops",
            "_demo",
            "VALUE",
            before="from shared_flags import flags",
            extension="extra_compile_args=flags",
        )
        (project / "setup.py").rename(project / "setup_cuda.py")
    other = "import tensorflow\nsetup(ext_modules=cuda_modules)"
    projects.write(tmp_path, {"tools/shared_flags.py": "flags = ['-DVALUE=8']", "tensorflow_binding/setup.py": other})
    report = env.cuext("build", tmp_path, "--install")
    assert report.module["name"] == "_demo" and env.evaluate("_demo", "m.answer") == "8"
    assert "duplicate-extension" in report.ids("note") and report.ids("warning") == ["setup-helper-elsewhere"]
    projects.write(tmp_path, {"tools/shared_flags.py": "flags = ['-DVALUE=9']"})
    env.cuext("verify", tmp_path).fails("stale-binary")
