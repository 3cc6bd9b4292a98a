"""Tell the flags that torch's builder adds to every command from those that a project has asked for."""

from __future__ import annotations

import inspect
import os
import re
import sys
from typing import Any

POSITION_INDEPENDENT = ["--compiler-options", "'-fPIC'"]


def remove_run(words: list[str], run: list[str]) -> None:
    """Remove the first place at which the words of `run` follow each other."""
    for start in range(len(words)):
        if words[start : start + len(run)] == run:
            del words[start : start + len(run)]
            return


def without_host_compiler(flags: list[str]) -> list[str]:
    """Remove the -ccbin that torch makes of CC."""
    flags = list(flags)
    remove_run(flags, ["-ccbin", os.environ.get("CC", "")])
    return flags


class TorchFlags:
    """Keeps the builder from starting programs too, as cuext has its own checks and its own choice of archs."""

    def __init__(self, builder: Any) -> None:
        self.common: list[str] = list(builder.COMMON_NVCC_FLAGS)
        self.added: set[str] = set()
        self.own_standard: set[str] = set()  # the compilers for which the project has named one
        self.has_run = False
        command = builder.BuildExtension
        self.standards = set(re.findall(r"'(c\+\+\d\d)'", inspect.getsource(command.build_extensions)))
        add_flag, arch_flags, build = command._add_compile_flag, builder._get_cuda_arch_flags, command.build_extensions

        def note_flag(build_ext: Any, extension: Any, flag: str) -> None:
            if sys._getframe(1).f_code.co_filename == builder.__file__ and not flag.startswith("-DPy_LIMITED_API"):
                self.added.add(flag)
            add_flag(build_ext, extension, flag)

        def build_without_archs(build_ext: Any) -> None:
            self.has_run = True
            builder._get_cuda_arch_flags = lambda *_, **__: []
            try:
                build(build_ext)
            finally:
                builder._get_cuda_arch_flags = arch_flags

        command._add_compile_flag, command.build_extensions = note_flag, build_without_archs
        command._check_abi = lambda _: ("c++", "0")
        builder._check_cuda_version = command._check_cuda_version = lambda *_: None
        builder.is_ninja_available = lambda: True

    def note_own_flags(self, extra: Any) -> None:
        """Call it with an extension's extra_compile_args, before torch adds a standard to them."""
        by_compiler = extra if isinstance(extra, dict) else {"cxx": extra, "nvcc": extra}
        self.own_standard = {
            name for name, flags in by_compiler.items() if any(str(flag).startswith("-std=") for flag in flags or ())
        }

    def without_additions(self, flags: list[str], compiler: str) -> list[str]:
        """`compiler` is "cxx" or "nvcc". A macro that the project has taken out of torch's list shows as undefined."""
        if not self.has_run:
            return flags
        flags = [flag for flag in flags if flag not in self.added]
        if compiler not in self.own_standard:
            flags = [flag for flag in flags if not flag.startswith("-std=") or flag[5:] not in self.standards]
        if compiler != "nvcc":
            return flags
        lacking = ["-U" + flag[2:] for flag in self.common if flag not in flags and flag.startswith("-D")]
        for run in (*([flag] for flag in self.common), POSITION_INDEPENDENT):
            remove_run(flags, run)
        return lacking + flags
