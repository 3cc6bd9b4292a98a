"""Libraries that a project tells its users to build with CMake before they run setup.py."""

from __future__ import annotations

import contextlib
import glob
import os
import pathlib
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from typing import Dict

from cuext_extensions import Paths
from cuext_helper import is_within

Library = Dict[str, str]  # the fields of cuext::CMakeLibrary
LIBRARY_FILE = re.compile(r"lib([\w+-]+)\.(so|a)$")
LISTS = "CMakeLists.txt"


def adds_library(root: str, name: str) -> bool:
    """Tell whether the CMake project in `root` may make that library; with no name, any."""
    pattern = rf'(add_library\s*\(|OUTPUT_NAME)\s*"?({re.escape(name)}\b|\$\{{)' if name else "add_library"
    files = (file for depth in range(4) for file in glob.glob(os.path.join(glob.escape(root), *["*"] * depth, LISTS)))
    return any(re.search(pattern, pathlib.Path(file).read_text("latin-1"), re.IGNORECASE) for file in files)


def library_for(wanted: str, name: str, paths: Paths) -> list[Library]:
    """Return the CMake project that would make the missing file or folder, if there is one."""
    wanted = os.path.abspath(wanted)
    above = [str(folder) for folder in pathlib.Path(wanted).parents if is_within(str(folder), paths.stage)]
    above = [up for up in above if is_within(os.path.normpath(f"{paths.real}/{paths.relative(up)}"), paths.repository)]
    inside = [glob.glob(os.path.join(glob.escape(paths.staged), *["*"] * depth, "")) for depth in (1, 2)]
    for root in [*above, *inside[0], *inside[1]] if name and above else above[:1]:
        file = pathlib.Path(root, LISTS)
        is_top = file.is_file() and re.search(r"project\s*\(|cmake_minimum", file.read_text("latin-1"), re.IGNORECASE)
        if not is_top or not adds_library(root, name):
            continue
        first = os.path.relpath(wanted, root).partition(os.sep)[0]
        build = os.path.join(root, first if "build" in first.lower() and not LIBRARY_FILE.match(first) else "build")
        return [{"source": paths.relative(root), "build": paths.relative(build), "wanted": paths.relative(wanted)}]
    return []


def unbuilt_link_inputs(flags: list[str], paths: Paths) -> list[Library]:
    """Return those that a link command lacks."""
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    own = [folder for folder in folders if is_within(os.path.abspath(folder), paths.stage)]
    libraries = []
    for flag in flags:
        file = LIBRARY_FILE.match(os.path.basename(flag))
        if flag.startswith("-l") and not any(glob.glob(f"{glob.escape(each)}/lib{flag[2:]}.*") for each in folders):
            for folder in sorted(own, key=os.path.isdir)[:1]:
                libraries += library_for(os.path.join(folder, f"lib{flag[2:]}.so"), flag[2:], paths)
        elif file and not flag.startswith("-") and not os.path.exists(flag):
            libraries += library_for(flag, file[1], paths)
    return libraries


def unbuilt_probes(missing: Iterable[str], paths: Paths) -> list[Library]:
    """Return those among the paths, from the project, that a setup.py looked for in vain before it failed."""
    libraries = []
    for path in missing:
        file = LIBRARY_FILE.match(os.path.basename(path))
        if file or "build" in os.path.basename(path).lower():
            libraries += library_for(os.path.join(paths.staged, path), file[1] if file else "", paths)
    return libraries


@contextlib.contextmanager
def standing_in_for(libraries: list[Library], paths: Paths) -> Iterator[None]:
    """Make empty files of them, so that setup.py goes on to name its modules."""
    wanted = [pathlib.Path(os.path.normpath(os.path.join(paths.staged, each["wanted"]))) for each in libraries]
    files = [path for path in wanted if LIBRARY_FILE.match(path.name)]
    for path in wanted:
        (path.parent if path in files else path).mkdir(parents=True, exist_ok=True)
    for file in files:
        file.touch()
    try:
        yield
    finally:
        for file in set(files):
            file.unlink()


def build_libraries(libraries: list[Library], paths: Paths) -> None:
    """Build each once, and put it where setup.py looks."""
    for source, build in dict.fromkeys((each["source"], each["build"]) for each in libraries):
        settings = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_POSITION_INDEPENDENT_CODE=ON"]
        settings += ["-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON", "-DCMAKE_INSTALL_RPATH=$ORIGIN"]
        with contextlib.suppress(FileNotFoundError):  # that of the user's own attempt names other folders
            os.remove(os.path.join(paths.staged, build, "CMakeCache.txt"))
        subprocess.run(["cmake", "-S", source, "-B", build, *settings], check=True, cwd=paths.staged)
        stems = {LIBRARY_FILE.sub(r"\1", os.path.basename(each["wanted"])) for each in libraries}
        targets = [stem for stem in sorted(stems) if names_target(os.path.join(paths.staged, build), stem)]
        # Its tests and examples need not compile any more.
        only = ["--target", *targets] if len(targets) == len(stems) else []
        subprocess.run(["cmake", "--build", build, *only], check=True, cwd=paths.staged)
    for each in libraries:
        wanted = os.path.join(paths.staged, each["wanted"])
        stem = os.path.splitext(wanted)[0]
        if LIBRARY_FILE.match(os.path.basename(wanted)) and not glob.glob(glob.escape(stem) + ".*"):
            os.makedirs(os.path.dirname(wanted), exist_ok=True)
            for made in pathlib.Path(paths.staged, each["build"]).rglob(os.path.basename(stem) + ".*"):
                shutil.copy(made, os.path.dirname(wanted))


def names_target(build: str, name: str) -> bool:
    """Tell whether the configured project has a target of that name."""
    listed = pathlib.Path(build, "CMakeFiles", "TargetDirectories.txt")
    return listed.is_file() and f"/{name}.dir" in listed.read_text("latin-1")
