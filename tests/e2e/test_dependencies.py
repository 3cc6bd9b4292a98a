"""What a build depended on: after any of it changes, the cache, verify and --prebuilt all know."""

import hashlib
import os
import zipfile

import dependent
import projects
import pytest
from dependent import Checkout, static_library
from harness import words, write_program

slow = pytest.mark.slow


@pytest.fixture
def checkout(env, tmp_path):
    return Checkout(env, tmp_path / "work/repo/ext", tmp_path / "out")


def stale(checkout, **variables):
    return words(checkout.verify(**variables).fails("stale-binary"))


@pytest.mark.parametrize(
    ("question", "appears"),
    [
        ('os.path.isdir("../third_party/lib")', "work/repo/third_party/lib/file"),
        ('bool(shutil.which("some-tool"))', "bin/some-tool"),
        pytest.param('pathlib.Path(root, "opt/flag").exists()', "opt/flag", marks=slow),
        pytest.param('len(glob.glob(root + "/opt/*/include"))', "opt/a/include/file", marks=slow),
        pytest.param('bool(importlib.util.find_spec("extra_module"))', "site/extra_module.py", marks=slow),
    ],
)
def test_setup_py_runs_again_when_what_it_looked_for_appears(checkout, tmp_path, question, appears):
    dependent.with_macro(tmp_path, question, before=f"import importlib.util; root = {str(tmp_path)!r}")
    for folder in ("bin", "site"):
        (tmp_path / folder).mkdir()
    variables = {"PATH": f"{tmp_path}/bin:{checkout.env.variables['PATH']}", "PYTHONPATH": tmp_path / "site"}
    assert checkout.build(**variables) == 0
    write_program(tmp_path / appears, "")
    assert checkout.build(**variables) == 1


@pytest.mark.parametrize(
    "question",
    [
        'any(name.startswith("DEMO_") for name in os.environ)',
        pytest.param('os.environ.copy().get("DEMO_ON", 0)', marks=slow),
        pytest.param('b"DEMO_ON" in os.environb', marks=slow),
        pytest.param('b"DEMO_ON" in __import__("posix").environ', marks=slow),
        pytest.param('bool(__import__("ctypes").CDLL(None).getenv(b"DEMO_ON"))', marks=slow),
        pytest.param('b"DEMO_ON=" + b"1" in open("/proc/self/environ", "rb").read()', marks=slow),
    ],
)
def test_a_variable_counts_however_it_is_read(checkout, tmp_path, question):
    dependent.with_macro(tmp_path, question)
    assert (checkout.build(), checkout.build(DEMO_ON=1)) == (0, 1)


@pytest.mark.slow
def test_a_variable_that_distutils_puts_into_a_text_counts(checkout, tmp_path):
    dependent.with_macro(tmp_path, "subst_vars('$DEMO_ON', {})", before="from distutils.util import subst_vars")
    assert (checkout.build(DEMO_ON=1), checkout.build(DEMO_ON=2)) == (1, 2)


@pytest.mark.slow
def test_what_goes_by_the_clock_is_never_recalled_nor_called_stale(checkout, tmp_path):
    dependent.with_macro(tmp_path, "time.time() * 10 % 1e9", before="import time")
    assert checkout.build() != checkout.build()
    assert "anew on each run" in checkout.verify().ok().finding("not-checked")["summary"]


HEADERS = """\
#include <near.h>
#include "quoted.h"
#include <climits>
#define HAS(name) __has_include(name)
#define SPELLED <spelled.h>
#if HAS(<optional.h>)
#define OPTIONAL 100
#else
#define OPTIONAL 0
#endif
#if __has_include(SPELLED)
#define BY_MACRO 1000
#else
#define BY_MACRO 0
#endif
#ifndef HIDDEN
#define HIDDEN 0
#endif
"""


@pytest.mark.slow
def test_a_new_header_that_hides_another_or_answers_has_include(checkout, tmp_path):
    folders = ["../first", "../second", "later", str(tmp_path / "prefix")]
    value = "NEAR + QUOTED + OPTIONAL + BY_MACRO + HIDDEN"
    folder = dependent.project(tmp_path, value, top=HEADERS, extension=f"include_dirs={folders}")
    files = {"../second/near.h": "#define NEAR 0", "../second/quoted.h": "#define QUOTED 0", "../first/other.h": ""}
    projects.write(folder, {**files, "later/other.h": "", str(tmp_path / "prefix/other.h"): ""})
    assert checkout.build() == 0

    projects.write(folder, {"later/near.h": "#error hidden by the second", "unrelated.h": ""})
    assert checkout.verify("--strict").ok() and checkout.build() == 0 and checkout.report.module["cached"]

    expected = 0
    for file, text, more in [
        ("../first/near.h", "#define NEAR 1", 1),
        ("quoted.h", "#define QUOTED 10", 10),
        (tmp_path / "prefix/optional.h", "", 100),
        ("later/spelled.h", "", 1000),
        ("later/limits.h", "#include_next <limits.h>\n#define HIDDEN 10000", 10000),  # only system headers name it
    ]:
        projects.write(folder, {file: text})
        assert os.path.basename(file) in stale(checkout)
        expected += more
        assert checkout.build() == expected
    (folder / "later/spelled.h").unlink()
    assert "missing: later/spelled.h" in stale(checkout) and checkout.build() == expected - 1000


@pytest.mark.slow
def test_nvcc_s_searches_and_response_files_count(env, tmp_path):
    arguments = 'include_dirs=["first", "second"], extra_compile_args={"nvcc": ["--options-file", "nvcc.rsp"]}'
    project = projects.plain(tmp_path / "project", answer="(BASE + MORE)", extension=arguments)
    kernel = "#include <base.h>\n" + projects.PLAIN_KERNEL
    files = {"src/kernel.cu": kernel, "second/base.h": "#define BASE 1", "first/a.h": "", "nvcc.rsp": "-DMORE=10"}
    projects.write(project, files)
    env.cuext("build", project).ok()
    projects.write(project, {"first/base.h": "#define BASE 2"})
    assert env.cuext("build", project).json["compiled"]["_demo"] == {"src/kernel.cu": "first/base.h is new"}
    projects.write(project, {"nvcc.rsp": "-DMORE=20"})
    assert env.evaluate_built(env.cuext("build", project)) == "22"


@pytest.mark.slow
def test_a_response_file_and_the_assembler_s_input(checkout, tmp_path):
    top = 'asm(".section .rodata\\n.local blob\\nblob: .incbin \\"blob.bin\\"\\n.text");\nextern "C" const char blob[];'
    folder = dependent.project(
        tmp_path,
        "FLAG + blob[0] - '0'",
        top=top.replace('extern "C"', 'extern "C" __attribute__((visibility("hidden")))'),
        extension='extra_compile_args=["@outer.rsp"]',
    )
    projects.write(folder, {"outer.rsp": "@inner.rsp", "inner.rsp": "-DFLAG=10", "blob.bin": "1"})
    assert checkout.build() == 11
    for file, text, value in (("inner.rsp", "-DFLAG=20", 21), ("blob.bin", "2", 22)):
        projects.write(folder, {file: text})
        assert f"changed: {file}" in stale(checkout) and checkout.build() == value


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ('libraries=["v"]', "{root}/lib"),
        ('extra_link_args=["-Wl,-L,vendor,-l:libv.a"]', "vendor"),
        pytest.param('extra_link_args=["-Wl,--whole-archive,vendor/libv.a,--no-whole-archive"]', "vendor", marks=slow),
        pytest.param('extra_link_args=["-Wl,@link.rsp"]', "vendor", marks=slow),
        pytest.param('extra_objects=["script.ld"]', "vendor", marks=slow),
        pytest.param('libraries=["v"], extra_link_args=["-fuse-ld=gold"]', "{root}/lib", marks=slow),
    ],
)
def test_a_changed_static_library(checkout, tmp_path, arguments, place):
    folder = dependent.project(tmp_path, "from_library()", top="int from_library();", extension=arguments)
    projects.write(folder, {"link.rsp": "vendor/libv.a", "script.ld": "INPUT(vendor/libv.a)"})
    library, variables = folder / place.format(root=tmp_path) / "libv.a", {"LIBRARY_PATH": tmp_path / "lib"}
    static_library(library, 1)
    assert checkout.build(**variables) == 1
    static_library(library, 2)
    assert "libv.a" in stale(checkout, **variables) and checkout.build(**variables) == 2


@pytest.mark.slow
def test_a_new_library_that_hides_another_and_a_member_of_a_thin_archive(checkout, tmp_path):
    arguments = 'library_dirs=["first", "second"], libraries=["v"]'
    folder = dependent.project(tmp_path, "from_library()", top="int from_library();", extension=arguments)
    static_library(folder / "second/libv.a", 1)
    assert checkout.build() == 1
    static_library(folder / "first/libv.a", 2, options="rcsT")
    assert "new: first" in stale(checkout) and checkout.build() == 2
    index = (folder / "first/libv.a").read_bytes()
    static_library(folder / "first/libv.a", 3, options="rcsT")
    (folder / "first/libv.a").write_bytes(index)
    assert "first/libv.o" in stale(checkout) and checkout.build() == 3


def passed_over(checkout, dist, **variables):
    """Returns why --prebuilt did not take the wheel. No compiler is named that exists, so nothing is built."""
    report = checkout.env.cuext("build", checkout.folder, "--prebuilt", dist, "--nvcc", "/none", **variables)
    assert not report.modules
    return words(report.finding("no-prebuilt-wheel"))


def test_verify_and_prebuilt_see_what_setup_py_makes_of_files_and_variables(checkout, tmp_path):
    before = 'macros = [("N", open("n.txt").read()), ("S", os.getenv("DEMO_SWITCH", "0"))]'
    sources = f'[*glob.glob("*.cpp"), "{tmp_path}/far/far.cpp"]'
    setup = 'packages=["data"], package_data={"data": ["*.txt"]}'
    folder = dependent.project(tmp_path, "N + S + far()", "int far();", before, sources, "define_macros=macros", setup)
    far = {
        tmp_path / "far/far.cpp": '#include "far.h"\nint far() { return FAR; }',
        tmp_path / "far/far.h": "#define FAR 0",
    }
    projects.write(folder, {**far, "n.txt": "1", "data/__init__.py": ""})
    dist = checkout.wheel()
    assert checkout.build("--prebuilt", dist, "--strict") == 1 and checkout.report.pairing is None

    assert "-DS=5 is new" in stale(checkout, DEMO_SWITCH=5)
    assert "-DS=5 is new" in passed_over(checkout, dist, DEMO_SWITCH=5)
    assert checkout.verify("--strict", DEMO_SWITCH=0).ok()
    for file, text, said in [
        ("more.cpp", "", "more.cpp is new"),
        ("n.txt", "2", "-DN=2 is new"),
        (tmp_path / "far/far.h", "#define FAR 1", "changed: far.h"),
    ]:
        projects.write(folder, {file: text})
        assert said in stale(checkout) and os.path.basename(file) in passed_over(checkout, dist)
        projects.write(folder, {**far, "n.txt": "1"})
        (folder / "more.cpp").unlink(missing_ok=True)
    projects.write(folder, {"data/table.txt": ""})
    assert "new: data/table.txt" in passed_over(checkout, dist)


def test_verify_accepts_a_taken_wheel_whose_outside_headers_were_on_another_machine(checkout, tmp_path):
    before = 'os.getenv("DEMO_SWITCH")'
    folders = f'include_dirs=["{tmp_path}/far"]'
    dependent.project(tmp_path, "FAR", top='#include "far.h"', before=before, extension=folders)
    projects.write(tmp_path, {"far/far.h": "#define FAR 3"})
    dist = checkout.wheel()
    (tmp_path / "far/far.h").unlink()
    assert checkout.build("--prebuilt", dist, DEMO_SWITCH=1) == 3
    assert checkout.verify().ok()


def test_a_switch_that_reaches_only_a_generated_header(checkout, tmp_path):
    before = 'open("config.h", "w").write("#define VALUE " + os.getenv("DEMO_SWITCH", "0"))'
    dependent.project(tmp_path, "VALUE", top='#include "config.h"', before=before)
    assert checkout.build(DEMO_SWITCH=3) == 3
    assert "config.h, which setup.py writes" in stale(checkout, DEMO_SWITCH=4)


@pytest.mark.slow
def test_fix_keeps_the_switches_and_no_file_that_travels_has_them(checkout, tmp_path):
    before = 'os.getenv("DEMO_TOKEN"); on = os.getenv("DEMO_MODE") == "rather-fast"'
    folder = dependent.project(
        tmp_path, "ON + EXTRA + 0", before=before, extension='define_macros=[("ON", str(int(on)))]'
    )
    built_with = {"DEMO_MODE": "rather-fast", "CXXFLAGS": "-DEXTRA=10"}
    own_cache = {"CUEXT_CACHE_DIR": tmp_path / "cache"}
    assert checkout.build("--no-repair", **built_with) == 11
    projects.write(folder, {"value.cpp": (folder / "value.cpp").read_text().replace("+ 0", "+ 100")})
    (command,) = checkout.verify().fails("stale-binary")["fix"]["commands"]
    assert "DEMO_MODE=rather-fast" in command and "--no-repair" in command
    assert checkout.verify("--fix", "--strict", **own_cache).ok() and dependent.value_in(checkout.out) == 111

    # Elsewhere they are not known, so the module is neither passed nor rebuilt without them.
    elsewhere = checkout.verify("--fix", XDG_STATE_HOME=tmp_path / "other state")
    assert "DEMO_MODE" in words(elsewhere.finding("not-checked")) and elsewhere.json["rebuilt"] == []

    checkout.build("--no-repair", DEMO_TOKEN="open-sesame", **built_with)
    (wheel,) = checkout.wheel(DEMO_TOKEN="open-sesame", **built_with).glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        travels = b"".join(map(archive.read, archive.namelist()))
    for private in (b"rather-fast", b"open-sesame", bytes(tmp_path)):
        assert private not in travels and hashlib.sha256(private).hexdigest().encode() not in travels
    kept = [file.read_text() for file in checkout.env.state.rglob("*") if file.is_file()]
    assert any("rather-fast" in text for text in kept) and not any("open-sesame" in text for text in kept)


def test_no_wheel_is_delivered_if_a_later_target_fails(checkout, tmp_path):
    dependent.project(tmp_path, "1")
    broken = projects.write(projects.plain(tmp_path / "broken"), {"src/binding.cpp": "#error broken"})
    report = checkout.env.cuext("build", checkout.folder, broken, "--prebuilt", checkout.wheel(), "--out", checkout.out)
    assert report.fails("compile-failed") and not report.modules and not list(checkout.out.glob("*"))


def test_a_lock_pins_the_projects_flags_and_not_cuexts_own(checkout, tmp_path):
    folder = dependent.with_macro(tmp_path, 'os.getenv("DEMO_SWITCH", 0)')
    checkout.env.cuext("lock", folder).ok()
    assert "-fwrapv" not in (folder / "cuext.lock").read_text()
    for variables, said in (({"DEMO_SWITCH": 1}, "-DVALUE=1 is new"), ({"CXXFLAGS": "-O1"}, "CXXFLAGS")):
        assert said in words(checkout.env.cuext("build", folder, "--locked", **variables).fails("lock-drift"))


@pytest.mark.slow
def test_a_build_of_its_own(checkout, tmp_path):
    lists = f"""\
    cmake_minimum_required(VERSION 3.20)
    project(value C CXX)
    file(GLOB sources *.cpp *.c)
    add_library(_value MODULE ${{sources}})
    set_target_properties(_value PROPERTIES PREFIX "")
    target_include_directories(_value PRIVATE ${{INCLUDE}} {tmp_path}/far)
    target_compile_definitions(_value PRIVATE SWITCH=0$ENV{{DEMO_SWITCH}})
    """
    folder = dependent.project(tmp_path, "SWITCH + FAR", top="#include <far.h>")
    files = {"CMakeLists.txt": lists, "plain.c": "", "setup.py": projects.CMAKE_SETUP.replace("_demo", "_value")}
    projects.write(folder, {**files, tmp_path / "far/far.h": "#define FAR 10"})
    assert checkout.build(DEMO_SWITCH=1) == 11 and checkout.verify("--strict").ok()
    assert "DEMO_SWITCH had another value" in stale(checkout, DEMO_SWITCH=2)
    projects.write(folder, {"more.cpp": ""})
    assert "has been added" in stale(checkout)
    (folder / "more.cpp").unlink()
    projects.write(folder, {"plain.c": "int edited;"})  # C does not pass through cuext's launcher
    assert "edited" in stale(checkout)
    projects.write(folder, {tmp_path / "far/far.h": "#define FAR 20"})
    assert "far.h" in stale(checkout)
    assert checkout.verify("--fix").ok() and dependent.value_in(checkout.out) == 21
