"""Repeat the import of a compiled module whose failure a project has caught, and return the error."""

from __future__ import annotations

import ast
import importlib
import os
import traceback
from contextlib import suppress
from typing import Any

from cuext_helper import import_large, serve
from cuext_scopes import read_script


def package_of(file: str) -> list[str]:
    """Return the parts of the name of the package that holds a file."""
    parts: list[str] = []
    folder = os.path.dirname(file)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
        folder, name = os.path.split(folder)
        parts.insert(0, name)
    return parts


def module_bound_to(name: str, file: str) -> str:
    """Return the module that the file imports under that name; "" if there is none. Nothing of the file is run."""
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(read_script(file))):
            for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else []:
                if (alias.asname or alias.name) != name:
                    continue
                level, module = getattr(node, "level", 0), getattr(node, "module", None)
                package = package_of(os.path.abspath(file)) if level else []
                return ".".join([*package[: len(package) - level + 1], *([module] if module else []), alias.name])
    return ""


def answer(request: dict[str, Any]) -> dict[str, str]:
    """The module comes from the environment alone, and never from the current folder."""
    module = (not request["is_whole"] and module_bound_to(request["name"], request["file"])) or request["module"]
    if not module:
        return {"module": "", "error": ""}
    try:
        import_large("torch")
        importlib.import_module(module)
    except Exception as error:
        return {"module": module, "error": "".join(traceback.format_exception_only(type(error), error)).strip()}
    return {"module": module, "error": ""}


if __name__ == "__main__":
    serve(answer)
