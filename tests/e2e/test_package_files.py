"""verify and --prebuilt follow what a module took from packages, and what a CMake build took from anywhere."""

import base64
import hashlib
import shutil

import dependent
import projects
import pytest
import wheels
from dependent import Checkout, static_library
from harness import words

LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(value C CXX)
file(GLOB sources *.cpp *.c)
add_library(_value MODULE ${sources})
set_target_properties(_value PROPERTIES PREFIX "")
target_include_directories(_value PRIVATE ${INCLUDE})
"""


@pytest.fixture
def checkout(env, tmp_path):
    return Checkout(env, tmp_path / "work/repo/ext", tmp_path / "out")


def stale(checkout, **variables):
    return words(checkout.verify(**variables).fails("stale-binary"))


def with_cmake(folder, more=""):
    projects.write(
        folder, {"CMakeLists.txt": LISTS + more, "setup.py": projects.CMAKE_SETUP.replace("_demo", "_value")}
    )


def passed_over(checkout, dist, **variables):
    report = checkout.env.cuext("build", checkout.folder, "--prebuilt", dist, "--nvcc", "/none", **variables)
    assert not report.modules
    return words(report.finding("no-prebuilt-wheel"))


@pytest.mark.slow
def test_headers_and_static_libraries_of_packages(env, checkout, tmp_path):
    foo, bar = env.site / "foo", env.site / "bar"
    top = "#include <cmath>\n#include <unistd.h>\n#include <foo/foo.h>\n#include <bar.h>\nint from_library();"
    arguments = f'include_dirs=["{foo}/first", "{foo}/include"], extra_objects=["{foo}/libv.a"]'
    dependent.project(tmp_path, "FOO + BAR + from_library()", top, extension=arguments)
    headers = {foo / "include/foo/foo.h": "#define FOO 1", bar / "bar.h": "#define BAR 10", foo / "first/other.h": ""}
    projects.write(tmp_path, headers)
    static_library(foo / "libv.a", 100)
    found = {"CPLUS_INCLUDE_PATH": bar}  # as the system's headers are
    assert checkout.build(**found) == 111
    (binary,) = checkout.out.glob("*.so")
    assert b" bar.h foo libv.a\n" in binary.read_bytes() and bytes(env.site) not in binary.read_bytes()

    for file, text in [(foo / "include/foo/foo.h", "#define FOO 2"), (bar / "bar.h", "#define BAR 20")]:
        projects.write(tmp_path, {file: text})
        assert f"changed: {file}" in stale(checkout, **found)
        projects.write(tmp_path, headers)  # a reinstall
        assert "not-checked" not in checkout.verify("--strict", **found).ok().ids("note")
    projects.write(foo, {"first/foo/foo.h": "#define FOO 3"})
    assert "first/foo/foo.h" in stale(checkout, **found)
    shutil.rmtree(foo / "first/foo")

    # A later build does not make an earlier binary current.
    earlier = Checkout(env, checkout.folder, shutil.copytree(checkout.out, tmp_path / "earlier"))
    static_library(foo / "libv.a", 200)
    assert "libv.a" in stale(checkout, **found)
    assert checkout.verify("--fix", "--strict", **found).ok() and dependent.value_in(checkout.out) == 211
    assert "libv.a" in stale(earlier, **found)

    elsewhere = earlier.verify("--strict", XDG_STATE_HOME=tmp_path / "other state", **found).ok()
    assert elsewhere.finding("not-checked")["evidence"] == ["bar.h", "foo", "libv.a"]

    dist = checkout.wheel(**found)
    projects.write(bar, {"bar.h": "#define BAR 10  // which leaves the object as it was"})
    assert "bar.h" in passed_over(checkout, dist, **found)
    assert checkout.build(**found) == 211 and checkout.verify("--strict", **found).ok()


@pytest.mark.slow
def test_rebuild_keeps_the_records_that_had_to_go_into_the_cache(env, checkout, tmp_path):
    header = env.site / "foo/foo.h"
    arguments = f'include_dirs=["{header.parent}"], define_macros=[("S", os.getenv("DEMO_SWITCH", "0"))]'
    dependent.project(tmp_path, "FOO + S", "#include <foo.h>", extension=arguments)
    projects.write(tmp_path, {header: "#define FOO 1", "no folder": ""})
    stateless = {"XDG_STATE_HOME": tmp_path / "no folder"}
    assert checkout.build(DEMO_SWITCH=10, **stateless) == 11
    report = checkout.verify("--strict", CUEXT_RECACHE="1", **stateless).ok()
    assert "not-checked" not in report.ids("note")
    projects.write(tmp_path, {header: "#define FOO 2"})
    assert "foo.h" in stale(checkout, **stateless)


def test_what_a_cmake_build_takes_from_elsewhere(env, checkout, tmp_path):
    top = '#include <bar.h>\nint far(); int near(); int packaged(); extern "C" int in_c();'
    folder = dependent.project(tmp_path, "BAR + far() + near() + packaged() + in_c()", top)
    libraries = {"far": tmp_path / "far/libfar.a", "near": folder.parent / "libnear.a", "packaged": env.site / "libp.a"}
    for name, file in libraries.items():
        static_library(file, 1, name)
    headers = {env.site / "bar/bar.h": "#define BAR 1", env.site / "c/c.h": "#define C 1"}
    projects.write(folder, {**headers, "plain.c": "#include <stdio.h>\n#include <c.h>\nint in_c() { return C; }"})
    with_cmake(
        folder,
        f"target_link_directories(_value PRIVATE {tmp_path}/far)\n"
        f"target_link_libraries(_value far ${{CMAKE_SOURCE_DIR}}/../libnear.a {libraries['packaged']})\n",
    )
    found = {"CPLUS_INCLUDE_PATH": env.site / "bar", "C_INCLUDE_PATH": env.site / "c"}
    assert checkout.build(**found) == 5
    (binary,) = checkout.out.glob("*.so")
    assert b" bar.h c.h libp.a\n" in binary.read_bytes()
    for file in [*libraries.values(), *headers]:
        before = file.read_bytes()
        file.write_bytes(before + b"\n")
        assert file.name in stale(checkout, **found)
        file.write_bytes(before)
    assert "not-checked" not in checkout.verify("--strict", **found).ok().ids("note")


def wheel_of_the_first_release(checkout):
    """Its fingerprints lack the line that stands for all code."""
    (wheel,) = checkout.wheel().glob("*.whl")
    hashes = []

    def age(_, content):
        aged = content.replace(b"declared files", b"unheeded lines")
        for old, new in hashes:
            aged = aged.replace(old, new)
        digests = [hashlib.sha256(each).digest() for each in (content, aged)]
        hashes.append([digest.hex().encode() for digest in digests])
        hashes.append([base64.urlsafe_b64encode(digest).rstrip(b"=") for digest in digests])
        return aged

    wheels.rewrite(wheel, age)
    return wheel.parent


@pytest.mark.slow
def test_a_cmake_wheel_of_the_first_release_is_taken_only_if_it_is_known_to_fit(checkout, tmp_path):
    folder = dependent.project(tmp_path, "1")
    with_cmake(folder)
    dist = wheel_of_the_first_release(checkout)
    assert checkout.build("--prebuilt", dist, "--strict") == 1 and checkout.report.pairing is None
    assert "earlier cuext" in checkout.verify("--strict").ok().finding("not-checked")["summary"]

    projects.write(folder, {"more.cpp": ""})
    assert "new: more.cpp" in passed_over(checkout, dist) and "new: more.cpp" in stale(checkout)
    (folder / "more.cpp").rename(folder / "plain.c")  # C never passed through the launcher
    assert "plain.c" in passed_over(checkout, dist) and checkout.verify().ok().ids("warning") == ["not-checked"]


def test_and_not_if_its_build_reads_a_variable(checkout, tmp_path):
    folder = dependent.project(tmp_path, "1")
    with_cmake(folder, "add_definitions(-DS=0$ENV{DEMO_SWITCH})")
    script = (folder / "setup.py").read_text().replace("options = [", 'os.environ.get("DEMO_LATE"); options = [')
    projects.write(folder, {"setup.py": script})
    dist = wheel_of_the_first_release(checkout)
    said = passed_over(checkout, dist, DEMO_SWITCH=1)
    assert "DEMO_SWITCH is set" in said and "DEMO_LATE may have been set" in said
