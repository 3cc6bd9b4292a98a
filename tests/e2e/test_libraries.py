"""The system libraries that --fetch-toolchain fetches, with the real apt and conda.

The default tests go through apt, which is quicker, and take two libraries that few machines have: GLM and MPFR.
"""

import shutil
import textwrap
from pathlib import Path

import projects
import pytest
import tiny
import toolchains
from harness import BINARY, ROOT, without_programs, words, write_program

GLM = "#include <glm/glm.hpp>\nint answer() { return glm::dot(glm::vec2(6, 0), glm::vec2(7, 1)); }\n"
MPFR = """\
extern "C" long mpfr_get_default_prec();
int answer() { return mpfr_get_default_prec() - 11; }
"""
# For each library: its header, an expression that is 42, and what that links.
USES = {
    "eigen": ("Eigen/Dense", "Eigen::Vector2i(6, 0).dot(Eigen::Vector2i(7, 1)) + EIGEN_MAJOR_VERSION - 4", []),
    "glm": ("glm/gtx/norm.hpp", "glm::length2(glm::vec3(1, 4, 5))", []),
    "sparsehash": ("google/dense_hash_map", "google::dense_hash_map<int, int>().size() + 42", []),
    "openblas": ("cblas.h", "[] { float x[] = {6, 7}; return cblas_sdot(1, x, 1, x + 1, 1); }()", ["blas"]),
    "boost": ("boost/integer/common_factor.hpp", "boost::integer::lcm(6, 7)", []),
    "gl": ("EGL/egl.h", "eglGetError() - EGL_SUCCESS + 42", ["EGL", "GL"]),
    "gmp": ("gmpxx.h", 'mpz_class("42").get_si()', ["gmpxx", "gmp"]),
    "mpfr": ("mpfr.h", "mpfr_get_default_prec() - 11", ["mpfr"]),
    "cgal": ("CGAL/Simple_cartesian.h", "CGAL::Simple_cartesian<double>::Vector_3(1, 4, 5).squared_length()", []),
    "tbb": (
        "tbb/parallel_for.h",
        "[] { int n = 0; tbb::parallel_for(42, 43, [&](int i) { n = i; }); return n; }()",
        ["tbb"],
    ),
    "zlib": ("zlib.h", "adler32(0, nullptr, 0) + 41", ["z"]),
    "png": ("png.h", "42 * (png_access_version_number() > 10600)", ["png"]),
    "jpeg": ("jpeglib.h", "jpeg_quality_scaling(79)", ["jpeg"]),
    "json": ("nlohmann/json.hpp", 'nlohmann::json::parse("42").get<int>()', []),
    "crypt": ("crypt.h", '42 * (crypt("a", "bc") != nullptr)', ["crypt"]),
    "aio": ("libaio.h", "42 * (io_destroy(nullptr) < 0)", ["aio"]),
    "numa": ("numa.h", "42 * (numa_pagesize() > 0)", ["numa"]),
    "usb": ("libusb-1.0/libusb.h", "41 + libusb_get_version()->major", ["usb-1.0"]),
    "x11": ("X11/Xlib.h", '42 * (XStringToKeysym("a") == 97)', ["X11"]),
    "glib": (
        "cstdio",
        '[] { extern int length(const char*, long) asm("g_utf8_strlen"); return length("ab", -1); }() + 40',
        ["glib-2.0"],
    ),
}


def project(folder, code, libraries=(), **parts):
    tiny.project(folder, "_demo", extension=f"libraries={list(libraries)}", **parts)
    return projects.write(folder, {"binding.cpp": projects.PLAIN_BINDING + code})


def cmake_project(folder, code, lines):
    lists = """\
    cmake_minimum_required(VERSION 3.18)
    project(demo CXX)
    add_library(_demo MODULE binding.cpp)
    target_include_directories(_demo PRIVATE ${INCLUDE})
    target_compile_definitions(_demo PRIVATE TORCH_EXTENSION_NAME=_demo)
    set_target_properties(_demo PROPERTIES PREFIX "")
    """
    files = {"setup.py": projects.CMAKE_SETUP, "CMakeLists.txt": textwrap.dedent(lists) + lines}
    return projects.write(folder, {**files, "binding.cpp": projects.PLAIN_BINDING + code})


def fetched(env, **variables):
    listed = env.cuext("toolchain", "list", **variables).json["toolchains"]
    return {Path(each["path"]).name: each["source"] for each in listed}


@pytest.fixture(scope="module")
def no_conda(shared_env, tmp_path_factory):
    if not shutil.which("apt-get"):
        pytest.skip("there is no apt")
    if any(Path("/usr/include", name).exists() for name in ("glm", "mpfr.h")):
        pytest.skip("this machine has GLM or MPFR")
    folder = tmp_path_factory.mktemp("no-conda") / "bin"
    path = without_programs(folder, shared_env.variables["PATH"], lambda name: "conda" in name or "mamba" in name)
    return {"PATH": path, "MAMBA_EXE": None, "CONDA_EXE": None}


@pytest.fixture(scope="module")
def apt(no_conda, tmp_path_factory):
    """Variables for a folder of libraries that the tests share."""
    return {**no_conda, "CUEXT_TOOLCHAIN_DIR": tmp_path_factory.mktemp("libraries")}


def test_one_command_fetches_what_is_lacking_and_other_projects_stay_as_they_were(env, tmp_path, no_conda):
    variables = {**no_conda, "CUEXT_TOOLCHAIN_DIR": tmp_path / "it's, odd"}
    other = project(tmp_path / "other", "#ifdef NO\n#include <glm/glm.hpp>\n#endif\nint answer() { return 7101; }\n")
    before = env.cuext("build", other, "--fetch-toolchain", **variables).module
    needy = project(tmp_path / "needy", GLM)
    refused = env.cuext("build", needy, **variables)
    finding = refused.fails("system-headers-missing")
    assert "glm/glm.hpp" in finding["summary"] and "running" not in refused.stderr
    assert "--fetch-toolchain" in finding["fix"]["text"] and "libglm-dev" in finding["fix"]["text"]
    assert "system-headers-missing" in env.cuext("doctor", needy, **variables).ids("error")
    assert fetched(env, **variables) == {}

    assert env.evaluate_built(env.cuext("build", needy, "--fetch-toolchain", **variables)) == "42"
    assert fetched(env, **variables) == {"library-glm": "apt"}
    assert env.cuext("build", needy, **variables).module["cached"]
    assert env.cuext("build", other, **variables).module == {
        **before,
        "cached": True,
        **{k: {} for k in before if k == "reasons"},
    }


@pytest.mark.slow
def test_a_header_under_an_if_is_fetched_when_the_compile_fails(env, tmp_path, no_conda):
    variables = {**no_conda, "CUEXT_TOOLCHAIN_DIR": tmp_path / "libraries"}
    needy = project(tmp_path / "needy", f"#ifndef NO\n{GLM}#endif\n")
    assert "--fetch-toolchain" in env.cuext("build", needy, **variables).fails("system-headers-missing")["fix"]["text"]
    assert env.evaluate_built(env.cuext("build", needy, "--fetch-toolchain", "--keep-going", **variables)) == "42"
    again = env.cuext("build", needy, **variables)
    assert again.module["cached"] and "running" not in again.stderr


@pytest.mark.slow
def test_a_project_s_cmake_finds_a_fetched_package(env, tmp_path, no_conda):
    variables = {**no_conda, "CUEXT_TOOLCHAIN_DIR": tmp_path / "libraries"}
    needy = cmake_project(
        tmp_path / "needy", GLM, "find_package(glm REQUIRED)\ntarget_link_libraries(_demo glm::glm)\n"
    )
    assert env.evaluate_built(env.cuext("build", needy, "--fetch-toolchain", **variables)) == "42"
    env.succeeds([BINARY, "run", "--", "cmake", "-S", needy, "-B", tmp_path / "out"], **variables)


def test_a_failed_fetch_is_reported_and_leaves_nothing(env, tmp_path, no_conda):
    """The apt-get is a script."""
    write_program(tmp_path / "bin/apt-get", "echo 'E: no network'; exit 100")
    variables = {
        **no_conda,
        "PATH": f"{tmp_path}/bin:{no_conda['PATH']}",
        "CUEXT_TOOLCHAIN_DIR": tmp_path / "libraries",
    }
    finding = env.cuext("build", project(tmp_path / "needy", GLM), "--fetch-toolchain", **variables).fails(
        "fetch-failed"
    )
    assert "no network" in words(finding) and not list((tmp_path / "libraries").iterdir())


@pytest.mark.slow
def test_the_project_s_own_copy_wins_over_a_fetched_one(env, tmp_path, apt):
    env.cuext("build", project(tmp_path / "first", GLM), "--fetch-toolchain", **apt).ok()
    code = "#include <glm/glm.hpp>\n#include <glm/vec2.hpp>\nint answer() { return OWN; }\n"
    mixed = project(tmp_path / "mixed", code, files={"own/glm/glm.hpp": "#define OWN 7102\n"})
    assert env.evaluate_built(env.cuext("build", mixed, CPLUS_INCLUDE_PATH=mixed / "own", **apt)) == "7102"


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_where_the_library_lies(env, tmp_path, apt):
    code = GLM.replace("glm::vec2(7, 1)", "glm::vec2(7, glm::vec2()[rand() % 2])")  # whose assert names its file
    needy = project(tmp_path / "needy", "#undef NDEBUG\n#include <cstdlib>\n" + code)
    first = Path(env.cuext("build", needy, "--fetch-toolchain", **apt).module["path"]).read_bytes()
    moved = shutil.copytree(apt["CUEXT_TOOLCHAIN_DIR"], tmp_path / "moved", symlinks=True)
    second = env.cuext("build", needy, **{**apt, "CUEXT_TOOLCHAIN_DIR": moved}).module
    assert not second["cached"] and Path(second["path"]).read_bytes() == first and b"glm/detail" in first


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["setuptools", "numpy.distutils", "cmake"])
def test_a_module_finds_its_fetched_library_by_itself(env, tmp_path, no_conda, kind):
    if list(Path("/usr/lib").glob("*/libopenblas.so.0")):
        pytest.skip("this machine has OpenBLAS")
    variables = {**no_conda, "CUEXT_CACHE_DIR": tmp_path / "cache"}
    header, expression, _ = USES["openblas"]
    code = f"#include <{header}>\nint answer() {{ return {expression}; }}\n"
    if kind == "cmake":
        needy = cmake_project(tmp_path / "needy", code, "target_link_libraries(_demo openblas)\n")
    else:
        asks = "from numpy.distutils.system_info import get_info\nassert get_info('openblas')['libraries']"
        needy = project(tmp_path / "needy", code, ["openblas"], before=asks if kind == "numpy.distutils" else "")
    finding = env.cuext("build", needy, **variables).findings[0]
    assert "--fetch-toolchain" in finding["fix"]["text"] and "libopenblas-dev" in finding["fix"]["text"]
    env.cuext("build", needy, "--install", "--fetch-toolchain", **variables).ok()
    assert env.cuext("build", needy, **variables).module["cached"]
    env.cuext("cache", "clear", **variables).ok()
    assert env.evaluate("_demo", "m.answer", LD_LIBRARY_PATH=None) == "42"
    env.cuext("verify", needy, **variables).ok()

    projects.write(needy, {"binding.cpp": projects.PLAIN_BINDING + code.replace("{6, 7}", "{6, 8}")})
    env.cuext("verify", needy, "--fix", **variables).ok()
    assert env.evaluate("_demo", "m.answer") == "48"
    refused = env.cuext("wheel", needy, "--arch", "8.6", "--out", tmp_path / "dist", **variables)
    assert "libopenblas.so.0" in refused.fails("system-library-missing")["summary"]


@pytest.mark.slow
def test_run_and_nvcc_see_what_was_fetched(env, tmp_path, apt):
    kernel = "#include <glm/glm.hpp>\n__global__ void fill(glm::vec2* out) { *out *= 2; }\n" + MPFR
    needy = projects.write(projects.plain(tmp_path, extension="libraries=['mpfr']"), {"src/kernel.cu": kernel})
    assert env.evaluate_built(env.cuext("build", needy, "--fetch-toolchain", **apt)) == "42"
    env.succeeds([BINARY, "run", "--", env.python, "-m", "pip", "install", "--no-build-isolation", needy], **apt)
    assert env.evaluate("_demo", "m.answer") == "42"


def test_every_library_of_the_table_has_a_use_here():
    table = (ROOT / "presets/libraries.toml").read_text().splitlines()
    assert {line[len("[library.") : -1] for line in table if line.startswith("[library.")} == USES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["conda-forge", "apt"])
def test_each_library_serves_a_compiler_that_sees_none_of_the_system_s(env, request, tmp_path, source):
    variables = dict(request.getfixturevalue("no_conda")) if source == "apt" else {}
    variables["CUEXT_TOOLCHAIN_DIR"] = tmp_path / "libraries"
    # Debian's CGAL needs headers that the system may have installed, and this compiler does not see.
    names = [name for name in USES if (name, source) != ("cgal", "apt")]
    for name in names:
        header, expression, libraries = USES[name]
        code = f"#include <cstdio>\n#include <{header}>\nint answer() {{ return {expression}; }}\n"
        arguments = f"libraries={libraries}, define_macros=[('TORCH_EXTENSION_NAME', 'use_{name}')]"
        setup = f"setup(name='use_{name}', ext_modules=[Extension('use_{name}', ['a.cpp'], {arguments})])"
        files = {"a.cpp": projects.PLAIN_BINDING + code, "setup.py": f"from setuptools import *\n{setup}"}
        projects.write(env.cwd / name, files)
    options = ["--fetch-toolchain", "--keep-going", "--host-compiler", toolchains.gxx("15"), "--out", tmp_path / "out"]
    env.cuext("build", *names, *options, **variables).ok()
    answers = f"{{__import__('use_' + name).answer for name in {names}}}"
    assert env.evaluate("sys", answers, PYTHONPATH=tmp_path / "out") == "{42}"
    assert fetched(env, **variables).items() >= {(f"library-{name}", source) for name in set(names) - {"crypt"}}
