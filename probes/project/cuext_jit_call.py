"""Describe one call of torch's JIT by the commands that torch would write into its Ninja file."""

from __future__ import annotations

import filecmp
import inspect
import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any, Callable

from cuext_extensions import Paths, compile_options, named_only, take_include_dirs
from cuext_helper import is_within
from cuext_torch_flags import without_host_compiler

CODE_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".inl")
DEEPEST_ORIGINAL = 2  # folders under that of a script


def calling_files() -> list[str]:
    """Return the file that called into torch's builder, and then its callers as far as the last import."""
    frame: Any = sys._getframe()
    own = os.path.dirname(__file__)
    builder = sys.modules["torch.utils.cpp_extension"].__file__
    files = []
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        file = frame.f_code.co_filename
        if (
            os.path.isfile(file)
            and not is_within(file, own)
            and file != builder
            and not file.endswith("cuext_jit_hook.py")
        ):
            files.append(os.path.realpath(file))
        frame = frame.f_back
    return list(dict.fromkeys(files))


def folders_under(folder: str, depth: int) -> Iterator[str]:
    """Yield the folder first."""
    yield folder
    for name in sorted(os.listdir(folder)) if depth else ():
        if not name.startswith(".") and os.path.isdir(os.path.join(folder, name)):
            yield from folders_under(os.path.join(folder, name), depth - 1)


def original_sources(arguments: dict[str, Any]) -> list[str]:
    """Return the project's own files where a wrapper has copied them, with their headers, into the build folder."""
    sources = [os.path.abspath(source) for source in arguments["sources"]]
    copies = os.path.abspath(arguments["build_directory"])
    if any(os.path.dirname(source) != copies for source in sources):
        return sources
    names = [name for name in os.listdir(copies) if name.endswith(CODE_ENDINGS)]
    for caller in reversed(calling_files()[:2]):
        for folder in folders_under(os.path.dirname(caller), DEEPEST_ORIGINAL):
            if filecmp.cmpfiles(copies, folder, names, shallow=False)[0] == names:
                return [os.path.join(folder, os.path.basename(source)) for source in sources]
    return sources


def call_by_name(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """Pass what this version of torch's function takes."""
    return function(**{name: values.get(name, False) for name in inspect.signature(function).parameters})


def ninja_variables(builder: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Return what torch would write, without the archs, which cuext chooses."""
    written: dict[str, Any] = {}
    originals = builder._write_ninja_file, builder._get_cuda_arch_flags
    builder._write_ninja_file, builder._get_cuda_arch_flags = written.update, lambda *_, **__: []
    try:
        linked = call_by_name(builder._prepare_ldflags, {**values, "extra_ldflags": list(values["extra_ldflags"])})
        call_by_name(builder._write_ninja_file_to_build_library, {**values, "extra_ldflags": linked})
    finally:
        builder._write_ninja_file, builder._get_cuda_arch_flags = originals
    return written


def describe_load(arguments: dict[str, Any], paths: Paths) -> dict[str, Any]:
    """Return the fields of cuext::Extension for a call of the JIT with these `arguments`, by name."""

    def words(key: str) -> list[str]:  # the JIT joins them into a line for Ninja and a shell
        return shlex.split(" ".join(map(str, arguments.get(key) or [])).replace("$$", "$"))

    def located(folder: str) -> str:  # its compilers start in the build folder
        in_build = os.path.join(arguments["build_directory"], folder)
        return paths.relative(in_build if os.path.isdir(in_build) else folder)

    def options(issued: list[str], own: list[str]) -> dict[str, Any]:
        flags, system = [], []
        for flag in without_host_compiler(issued):
            if flag not in own and flag.startswith("-isystem "):
                folder = flag.partition(" ")[2]
                system.append(paths.relative(shlex.split(folder)[0] if folder.startswith("'") else folder))
            else:
                flags += shlex.split(flag) if flag not in own and flag.startswith("-D") else [flag]
        folders = [paths.relative(folder) for folder in arguments.get("extra_include_paths") or []]
        folders += [located(folder) for folder in take_include_dirs(flags)]
        take_include_dirs(own)
        ordinary = [folder for folder in folders if folder not in system]
        return compile_options(ordinary + system, paths.flags(flags), paths.flags(own), system)

    name = arguments["name"]
    sources = list(dict.fromkeys(paths.relative(source) for source in arguments["sources"]))
    own = {key: words(key) for key in ("extra_cflags", "extra_cuda_cflags", "extra_sycl_cflags", "extra_ldflags")}
    with_cuda = bool(arguments.get("with_cuda")) or any(source.endswith((".cu", ".cuh")) for source in sources)
    values = {**own, "name": name, "sources": sources, "extra_include_paths": [], "with_cuda": with_cuda}
    issued = ninja_variables(sys.modules["torch.utils.cpp_extension"], values)
    return {
        **named_only(name, name + ".so", name + ".so"),
        "sources": sources,
        "cxx": options(issued["cflags"], own["extra_cflags"]),
        "nvcc": options(issued["cuda_cflags"] or [], own["extra_cuda_cflags"]),
        "link_flags": paths.link_flags([flag for flag in issued["ldflags"] if flag != "-shared"]),
        "declared_link_flags": paths.link_flags(own["extra_ldflags"]),
        "arch_list": paths.own_arch_list(),
        "is_jit": True,
    }
