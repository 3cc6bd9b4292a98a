"""After any edit, addition or removal, a cached build equals a clean one, and verify knows whether one is needed."""

import random
import shutil

import dependent
import projects
import pytest
from dependent import Checkout

TOP = """\
#include "quoted.h"
#include <angled.h>
#if __has_include(<optional.h>)
#include <optional.h>
#else
#define OPTIONAL 0
#endif
#if __has_include("marker.def")
#define MARKER 1
#else
#define MARKER 0
#endif
int registered = 0;
int from_library();
"""
VALUE = "QUOTED + ANGLED + OPTIONAL + MARKER + registered + from_library() + SETTING + SWITCH + PROBED + RESPONSE"
BEFORE = """\
macros = [("SETTING", open("setting.txt").read()), ("SWITCH", os.environ["DEMO_SWITCH"])]
macros.append(("PROBED", str(int(os.path.exists("../third_party/probed")))))
"""
SOURCES = '["value.cpp", *glob.glob("ops/*.cpp")]'
EXTENSION = """define_macros=macros, include_dirs=["first", "../second", "{far}", "last"],
    extra_compile_args=["@flags.rsp"], library_dirs=["vendor", "{far}", "last"], libraries=["v"]"""


def header(macro):
    return lambda path, number: projects.write(path.parent, {path.name: f"#define {macro} {number}\n"})


def text(template):
    return lambda path, number: projects.write(path.parent, {path.name: template.format(number)})


def files_of(far):
    """How to write each file that must exist, and each that may."""
    needed = {"last/quoted.h": header("QUOTED"), "last/angled.h": header("ANGLED"), "setting.txt": text("{}")}
    needed |= {"flags.rsp": text("-DRESPONSE={}"), "last/libv.a": dependent.static_library}
    optional = {"vendor/libv.a": dependent.static_library, f"{far}/libv.a": dependent.static_library}
    for folder in (".", "first", "../second", far):
        optional |= {f"{folder}/{macro.lower()}.h": header(macro) for macro in ("QUOTED", "ANGLED", "OPTIONAL")}
        optional[f"{folder}/marker.def"] = text("")
    for name in ("a", "b"):
        optional[f"ops/{name}.cpp"] = text("extern int registered; static int added = registered += {};")
    optional |= {name: text("{}") for name in ("../third_party/probed", "notes.txt", "first/unused.h", "ops/README")}
    return needed, optional


def binary_in(folder):
    (file,) = folder.glob("_value*.so")
    return file.read_bytes()


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 3), *(pytest.param(seed, 16, marks=pytest.mark.slow) for seed in range(13))]
)
def test_random_edits(env, tmp_path, seed, steps):
    chance, far = random.Random(seed), tmp_path / "far"
    folder = dependent.project(tmp_path, VALUE, TOP, BEFORE, SOURCES, EXTENSION.format(far=far))
    needed, optional = files_of(far)
    for name, write in {**needed, **dict(chance.sample(sorted(optional.items()), 5))}.items():
        write(folder / name, 1)
    cached, clean = Checkout(env, folder, tmp_path / "cached"), Checkout(env, folder, tmp_path / "clean")
    switch = 0
    cached.build(DEMO_SWITCH=switch)
    env.cuext("doctor", CUEXT_CACHE_DIR=tmp_path / "cache").ok()  # a cache that knows the machine, and no project
    shutil.copytree(tmp_path / "cache", tmp_path / "first cache", symlinks=True)

    history = []
    for _ in range(steps):
        present = [name for name in optional if (folder / name).exists()]
        kind, number = chance.choice(["add", "add", "edit", "edit", "remove", "remove", "switch"]), chance.randrange(3)
        if kind == "switch":
            name, switch = "DEMO_SWITCH", number
        elif kind == "remove" and present:
            (folder / (name := chance.choice(present))).unlink()
        else:
            name = chance.choice([*needed, *present] if kind == "edit" else list(optional))
            {**needed, **optional}[name](folder / name, number)
        history.append((kind, name, number))

        before, verdict = binary_in(cached.out), cached.verify("--strict", DEMO_SWITCH=switch)
        shutil.rmtree(tmp_path / "cache")
        shutil.copytree(tmp_path / "first cache", tmp_path / "cache", symlinks=True)
        expected = clean.build(DEMO_SWITCH=switch, CUEXT_CACHE_DIR=tmp_path / "cache")
        assert not clean.report.module["cached"]
        assert (cached.build(DEMO_SWITCH=switch), binary_in(cached.out)) == (expected, binary_in(clean.out)), history
        assert verdict.ids("error") == ([] if before == binary_in(clean.out) else ["stale-binary"]), history
