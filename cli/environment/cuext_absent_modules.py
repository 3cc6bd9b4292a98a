"""Tell which modules an environment lacks."""

from __future__ import annotations

import importlib.machinery
import importlib.util
from typing import Any

from cuext_helper import serve


def is_there(module: str) -> bool:
    """Look for each part of the name in the one before, so that no package is run."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    for part in rest:
        folders = list(spec.submodule_search_locations or []) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
    return spec is not None


def answer(request: dict[str, Any]) -> list[str]:
    """Return the absent ones."""
    return [module for module in request["modules"] if not is_there(module)]


if __name__ == "__main__":
    serve(answer)
