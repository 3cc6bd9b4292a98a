"""Load one freshly built binary after torch."""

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
    importlib.import_module("torch")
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


if __name__ == "__main__":
    serve(load)
