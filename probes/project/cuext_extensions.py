"""Describe extensions as plain data that names no staged path."""

from __future__ import annotations

import importlib.util
import os
import shlex
import site
import sys
from collections.abc import Sequence
from typing import Any

from cuext_helper import is_within

PATH_OPTIONS = ("-I", "-isystem", "-iquote", "--include-path", "--system-include", "-include", "--pre-include", "-L")


class Paths:
    """Rewrites the paths that setup.py computed as paths relative to the project."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.stage: str = request["stage"]
        self.staged: str = request["staged_project"]
        self.real: str = request["project"]
        ancestors = [os.path.normpath(self.real + "/.." * levels) for levels in (1, 2, 3)]
        self.repository = next((up for up in ancestors if os.path.exists(os.path.join(up, ".git"))), ancestors[0])
        if self.repository == os.sep:
            self.repository = self.real
        foreign = [sys.prefix, sys.base_prefix, site.getusersitepackages(), "/usr", "/opt"]
        foreign.append(os.environ.get("CUDA_HOME") or "/usr")
        foreign += [entry for entry in sys.path if entry.endswith("-packages")]
        self.foreign = [folder for folder in foreign if not is_within(self.real, folder) or "-packages" in folder]
        torch = importlib.util.find_spec("torch")  # pip's --target puts it into a folder of any name
        for folder in (torch and torch.submodule_search_locations) or ():
            self.foreign += [folder, os.path.join(os.path.dirname(folder), "nvidia")]
        self.given_arch_list = os.environ.get("TORCH_CUDA_ARCH_LIST", "")

    def own_arch_list(self) -> str:
        """Return the list of archs that the project has put in the place of cuext's, if it has."""
        listed = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
        return "" if listed == self.given_arch_list else listed

    def relative(self, path: Any) -> str:
        """Keep absolute only what lies outside the project's repository, or belongs to an installed package."""
        full = os.path.abspath(os.fsdecode(path))  # setup.py may have changed folder
        if is_within(full, self.stage):
            return os.path.relpath(full, self.staged)
        if not os.path.isabs(path):  # it climbs out of the stage
            return os.path.normpath(os.path.join(self.real, os.fsdecode(path)))
        if is_within(full, self.repository) and not any(is_within(full, folder) for folder in self.foreign):
            return os.path.relpath(full, self.real)
        return full

    def flag(self, flag: str) -> str:
        """A path that is searched becomes relative; one that is compiled in, or an rpath, becomes the user's own."""
        if os.path.isabs(flag):
            return self.relative(flag)
        for option in PATH_OPTIONS:
            path = flag[len(option) :].lstrip("= ")
            if flag.startswith(option) and os.path.isabs(path):
                return option + ("=" if option.startswith("--") else "") + self.relative(path)
        return flag.replace(self.staged, self.real)

    def flags(self, flags: list[Any]) -> list[str]:
        """Rewrite a command line."""
        return [self.flag(str(flag)) for flag in flags if str(flag)]

    def link_flags(self, flags: list[str]) -> list[str]:
        """Likewise, with each -L and -l joined to its value."""
        joined, words = [], iter(flags)
        for word in words:
            flag = word + next(words, "") if word in ("-L", "-l") else word
            joined.append("-L" + self.relative(flag[2:].strip()) if flag.startswith("-L") else flag)
        return self.flags(joined)


def take_include_dirs(flags: list[str]) -> list[str]:
    """Remove the -I options from `flags` and return their folders."""
    folders, rest, words = [], [], iter(flags)
    for word in words:
        if word in ("-Xcompiler", "--compiler-options"):
            rest += [word, next(words, "")]
        elif word.startswith("-I"):
            folders.append(os.path.normpath(word[2:].strip() or next(words, ".")))
        else:
            rest.append(word)
    flags[:] = rest
    return folders


def without(words: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    """Remove the first occurrence of each."""
    rest = list(words)
    for word in unwanted:
        if word in rest:
            rest.remove(word)
    return rest


def from_environment(*names: str) -> list[str]:
    """Return the flags that setuptools would take from these variables."""
    return [flag for name in names for flag in shlex.split(os.environ.get(name, ""))]


def in_place(file: str, distribution: Any, paths: Paths) -> str:
    """Return where `build_ext --inplace` puts the module that a wheel holds as `file`."""
    build_py = distribution.get_command_obj("build_py")
    build_py.ensure_finalized()
    folder, name = os.path.split(file)
    return paths.relative(os.path.join(build_py.get_package_dir(folder.replace(os.sep, ".")), name))


def compile_options(
    include_dirs: Sequence[str] = (),
    flags: Sequence[str] = (),
    declared: Sequence[str] = (),
    system_dirs: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the fields of a cuext::CompileOptions."""
    return {"include_dirs": include_dirs, "flags": flags, "declared": declared, "system_dirs": system_dirs}


def named_only(name: str, file: str, place: str = "") -> dict[str, Any]:
    """Return the fields of a cuext::Extension that the project compiles by itself."""
    lists = ("sources", "c_sources", "device_link_flags", "link_flags", "declared_link_flags")
    return {
        "name": name,
        "file": file,
        "in_place": place,
        "arch_list": "",
        **{key: [] for key in lists},
        **{key: compile_options() for key in ("c", "cxx", "nvcc")},
        **dict.fromkeys(("is_jit", "is_plain", "is_optional"), False),
    }
