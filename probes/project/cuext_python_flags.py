"""The flags with which Python itself was built, and which setuptools puts at the start of every command."""

from __future__ import annotations

import glob
import os
import re
import shlex
import sysconfig

from cuext_extensions import from_environment, without

CONFIGURATION = ("CC", "CXX", "CFLAGS", "OPT", "CCSHARED", "LDSHARED", "LDCXXSHARED")
VARIABLES = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
# Warnings, debug information, and what ties a command to the compiler and linker that built Python.
UNNEEDED = re.compile(
    r"-W(?![lpa],)|-g|-B|(-Wl,)?--sysroot|-specs=|-f(lto|fat-lto|use-linker-plugin|profile|debug|\w+-prefix-map)"
)
RPATH = re.compile(r"-Wl,(?:-rpath[,=]|-R,?)(/.*)")


def pythons_words(default: list[str]) -> list[str]:
    """Return those flags of a compiler's `default` command that are not from the user's variables."""
    configured = {word for name in CONFIGURATION for word in shlex.split(sysconfig.get_config_var(name) or "")}
    return [word for word in without(default[1:], from_environment(*VARIABLES)) if word in configured]


def is_idle_rpath(word: str, command: list[str]) -> bool:
    """Tell whether it names a folder that has none of the command's libraries, and would only tie a module to it."""
    folder = RPATH.match(word)
    names = [f"lib{flag[2:]}.so*" for flag in command if flag.startswith("-l")]
    return folder is not None and not any(glob.glob(os.path.join(glob.escape(folder[1]), name)) for name in names)


def split_off_pythons(flags: list[str], default: list[str]) -> tuple[list[str], list[str]]:
    """Return `flags` without what is of no use among Python's, and without all of Python's."""
    words = pythons_words(default)
    unneeded = [
        word
        for before, word in zip(["", *words], words)
        if UNNEEDED.match(word) or before in ("-B", "--sysroot") or is_idle_rpath(word, flags)
    ]
    undefined = ["-UNDEBUG"] if "-DNDEBUG" in words and "-DNDEBUG" not in flags else []
    return without(flags, unneeded), undefined + without(flags, words)
