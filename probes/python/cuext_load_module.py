"""Load freshly built binaries after torch, each in a process of its own."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import json
import os
import signal
import sys
import time
from typing import Any

from cuext_helper import serve


def has_other_entry_point(path: str) -> bool:
    """Tell whether the binary is a Python module after all, under a name that setup.py does not use."""
    with open(path, "rb") as file:
        return b"\0PyInit_" in file.read()


def load_alone(name: str, file: str) -> None:
    """Load the binary and nothing else, since the package around it may need a GPU or what is not installed yet."""
    loader = importlib.machinery.ExtensionFileLoader(name, file)
    try:
        loader.exec_module(importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=file)))
    except ImportError as error:
        # A library of TORCH_LIBRARY operators has loaded by now, and needs no Python entry point.
        if "does not define module export function" not in str(error) or has_other_entry_point(file):
            raise


def load(request: dict[str, Any]) -> str:
    """Return the error, which is empty if `name` loads from `file`."""
    sys.path.insert(0, request["root"])
    sys.dont_write_bytecode = True
    try:
        load_alone(request["name"], request["file"])
    except Exception as error:
        try:
            importlib.import_module(request["name"])  # the package may first load a library that the binary needs
        except Exception:
            return f"{type(error).__name__}: {error}"
    return ""


def load_apart(module: dict[str, Any], seconds: int, report: str) -> str:
    """Call load() in a child, so that a crash, a hang or a clash with another module touches only this one."""
    child = os.fork()
    if child == 0:
        signal.alarm(seconds)
        with open(report, "w", encoding="utf-8", errors="replace") as file:
            os.dup2(file.fileno(), sys.stderr.fileno())
            problem = load(module)
            os.write(file.fileno(), b"\0" + problem.encode(errors="replace"))
        os._exit(0)
    _, status = os.waitpid(child, 0)
    with open(report, encoding="utf-8", errors="replace") as file:
        output, finished, problem = file.read().rpartition("\0")
    if finished:
        return problem
    last = (output + problem).strip().rpartition("\n")[2]
    if not os.WIFSIGNALED(status):
        return last or f"it exited with status {os.WEXITSTATUS(status)}"
    if os.WTERMSIG(status) == signal.SIGALRM:
        return f"it gave no answer within {seconds} s"
    return f"it was killed by signal {os.WTERMSIG(status)} ({signal.Signals(os.WTERMSIG(status)).name}) {last}".strip()


def load_all(request: dict[str, Any]) -> list[str]:
    """Import torch, wait until cuext has written the `list` of modules, and return the error of each."""
    signal.alarm(request["seconds"])
    importlib.import_module("torch")
    signal.alarm(0)
    while not os.path.exists(request["list"]):
        if not os.path.isdir(os.path.dirname(request["list"])):
            return []
        time.sleep(0.02)
    with open(request["list"], encoding="utf-8") as file:
        return [load_apart(module, request["seconds"], request["list"] + ".out") for module in json.load(file)]


if __name__ == "__main__":
    serve(load_all)
