"""What a project's own build needs around it: the libraries that it links from the stage, and finding its modules."""

from __future__ import annotations

import contextlib
import importlib
import os
import pathlib
import re
import shutil
from typing import Any

from cuext_helper import is_within

OPERATOR_MARKS = (b"_ZN5torch7LibraryC", b"aoti_torch_library_init")
CMAKE = re.compile(r"(^|[\s/;&(])cmake3?\s+(?!--version|-E\s|--help)")


def starts_cmake(event: str, arguments: tuple[Any, ...]) -> bool:
    """Tell whether an audit event is the start of a CMake build."""
    if event not in ("subprocess.Popen", "os.system"):
        return False
    command = arguments[1 if event == "subprocess.Popen" else 0]
    words = [os.fsdecode(word) for word in ([command] if isinstance(command, (str, bytes)) else command)]
    has_shell = len(words) == 1 or words[1:2] == ["-c"]
    return bool(
        CMAKE.search(words[-1]) if has_shell else CMAKE.match(" ".join([os.path.basename(words[0]), *words[1:]]))
    )


def module_name(file: str) -> str:
    """Return "pkg._C" for "pkg/_C.abi3.so"."""
    return os.path.join(os.path.dirname(file), os.path.basename(file).partition(".")[0]).replace(os.sep, ".")


def modules_among(root: str, files: list[str], declared: list[str]) -> dict[str, str]:
    """Return the file of each module by its name. A library of torch operators counts as one."""
    modules = {}
    for file in sorted(files):
        name = module_name(file)
        if file.endswith(".so") and not file.partition(os.sep)[0].endswith((".data", ".libs")):
            content = pathlib.Path(root, file).read_bytes()
            marks = (f"\0PyInit_{name.rpartition('.')[2]}\0".encode(), *OPERATOR_MARKS)
            if name in declared or any(mark in content for mark in marks):
                modules[name] = file
    return modules


def built_modules(payload: str, declared: list[str]) -> dict[str, str]:
    """As modules_among(), for all that a build has laid out, whatever their folder and suffix."""
    files = [os.path.relpath(file, payload) for file in pathlib.Path(payload).rglob("*.so")]
    return modules_among(payload, files, declared)


def installed_modules(distribution: str) -> list[str]:
    """Return the modules of an earlier build of a project that can't name them without building."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        found = importlib.import_module("importlib.metadata").distribution(distribution)
        return list(modules_among(str(found.locate_file("")), [str(file) for file in found.files or ()], []))
    return []


def pack_linked_libraries(command: Any, stage: str) -> None:
    """Have a build_ext pack the shared libraries that it links from the stage, which will not outlast the build."""
    compiler = importlib.import_module("distutils.unixccompiler").UnixCCompiler
    link = compiler.link_shared_object
    folder_name = re.sub(r"\W+", "_", command.distribution.get_name()) + ".libs"

    def is_staged(path: str) -> bool:
        return is_within(os.path.abspath(path), stage)

    def link_and_pack(self: Any, objects: list[str], output: str, **options: Any) -> None:
        flags = [str(flag) for flag in options.get("extra_postargs") or ()]
        rpaths = [str(folder) for folder in options.get("runtime_library_dirs") or ()]
        folders = [*(options.get("library_dirs") or ()), *(flag[2:] for flag in flags if flag.startswith("-L"))]
        folders += [os.path.dirname(file) for file in [*objects, *flags] if str(file).endswith(".so")]
        shared = [file for each in folders if is_staged(each) for file in sorted(pathlib.Path(each).glob("lib*.so*"))]
        if not shared or any("ORIGIN" in word for word in flags + rpaths):
            link(self, objects, output, **options)
            return
        target = os.path.join(command.build_lib, folder_name)
        kept = [flag for flag in flags if not (flag.startswith("-Wl,") and "rpath" in flag and stage in flag)]
        options["extra_postargs"] = [*kept, "-Wl,-rpath,$ORIGIN/" + os.path.relpath(target, os.path.dirname(output))]
        options["runtime_library_dirs"] = [folder for folder in rpaths if not is_staged(folder)]
        link(self, objects, output, **options)
        pending = [pathlib.Path(output)]
        while pending:
            content = pending.pop().read_bytes()
            for file in [each for each in shared if f"\0{each.name}\0".encode() in content]:
                os.makedirs(target, exist_ok=True)
                shutil.copy(file, target)
                shared.remove(file)
                pending.append(file)

    compiler.link_shared_object = link_and_pack
