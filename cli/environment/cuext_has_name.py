"""Tell whether a package that is unpacked in a folder has a name in one of its modules."""

from __future__ import annotations

import importlib
import os
import re
import sys
from typing import Any

from cuext_helper import serve


def is_in_text(folder: str, module: str, name: str) -> bool:
    """Go by the files, for a version that does not import beside the environment's other packages."""
    path = os.path.join(folder, *module.split("."))
    if any(os.path.exists(os.path.join(path, name + suffix)) for suffix in ("", ".py")):
        return True
    for candidate in (path + ".py", os.path.join(path, "__init__.py")):
        if os.path.isfile(candidate):
            with open(candidate, encoding="utf-8", errors="replace") as file:
                return re.search(rf"\b{re.escape(name)}\b", file.read()) is not None
    return False


def answer(request: dict[str, Any]) -> bool:
    """Import it in the place of the installed version."""
    module, name = request["module"], request["name"]
    if not name:
        return any(os.path.exists(os.path.join(request["folder"], module + suffix)) for suffix in ("", ".py"))
    sys.path.insert(0, request["folder"])
    try:
        return hasattr(importlib.import_module(module), name) or bool(importlib.import_module(f"{module}.{name}"))
    except Exception as error:
        is_absent = isinstance(error, ModuleNotFoundError) and f"{module}.{name}.".startswith(f"{error.name}.")
        tells_apart = not is_in_text(request["installed"], module, name)
        return not is_absent and tells_apart and is_in_text(request["folder"], module, name)


if __name__ == "__main__":
    serve(answer)
