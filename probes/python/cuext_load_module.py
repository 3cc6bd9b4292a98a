"""Load one freshly built binary after torch, without running the package around it."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import sys
from typing import Any

from cuext_helper import serve


def has_other_entry_point(path: str) -> bool:
    """Tell whether the binary is a Python module after all, under a name that setup.py does not use."""
    with open(path, "rb") as file:
        return b"\0PyInit_" in file.read()


def load(request: dict[str, Any]) -> str:
    """Return the error, which is empty if `name` loads from `file`."""
    importlib.import_module("torch")
    sys.path.insert(0, request["root"])  # a module's initialiser may import its siblings
    sys.dont_write_bytecode = True
    loader = importlib.machinery.ExtensionFileLoader(request["name"], request["file"])
    spec = importlib.machinery.ModuleSpec(request["name"], loader, origin=request["file"])
    try:
        loader.exec_module(importlib.util.module_from_spec(spec))
    except Exception as error:
        # A library of TORCH_LIBRARY operators has loaded by now, and needs no Python entry point.
        if "does not define module export function" not in str(error) or has_other_entry_point(request["file"]):
            return f"{type(error).__name__}: {error}"
    return ""


if __name__ == "__main__":
    serve(load)
