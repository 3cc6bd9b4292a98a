"""Find the files that `import` would load, by asking Python's own finders. No package's code is run."""

from __future__ import annotations

import importlib.machinery
import os
import sys
import types
from typing import Any

from cuext_helper import serve

NOT_EXTENSIONS = {"torch", "functorch", "nvidia", "triton", "__pycache__"}


def find_spec(name: str, path: list[str] | None) -> importlib.machinery.ModuleSpec | None:
    """Ask each finder in turn, as `import` does. Editable installs add finders of their own."""
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(name, path)
        except Exception:  # a package's own finder may count on that package having really been imported
            continue
        if spec is not None:
            return spec
    return None


def resolve(name: str, search_path: list[str]) -> dict[str, str]:
    """Return the `file` that `import name` would load, or the `package` folder in which the search ended."""
    saved_path, saved_modules = sys.path, dict(sys.modules)
    sys.path = search_path
    try:
        parts = name.split(".")
        path: list[str] | None = None
        for depth in range(1, len(parts)):
            parent = ".".join(parts[:depth])
            spec = find_spec(parent, path)
            if spec is None or spec.submodule_search_locations is None:
                return {"file": "", "package": (spec and spec.origin) or ""}
            path = list(spec.submodule_search_locations)
            sys.modules[parent] = types.ModuleType(parent)  # a namespace package looks its parent up there
            sys.modules[parent].__path__, sys.modules[parent].__spec__ = path, spec
        spec = find_spec(name, path)
        file = spec.origin if spec and spec.origin and spec.has_location else ""
        return {"file": file, "package": path[0] if path and not file else ""}
    finally:
        sys.path = saved_path
        sys.modules.clear()
        sys.modules.update(saved_modules)


def binaries(folder: str, prefix: str, depth: int) -> list[str]:
    """Name the importable binaries in `folder`, and in packages up to `depth` levels below."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return []
    names = []
    for entry in entries:
        stem, dot, rest = entry.name.partition(".")
        if not stem.isidentifier():
            continue
        if dot + rest in importlib.machinery.EXTENSION_SUFFIXES:
            names.append(prefix + stem)
        elif not dot and depth > 0 and prefix + stem not in NOT_EXTENSIONS and os.path.isdir(entry.path):
            names += binaries(entry.path, f"{prefix}{stem}.", depth - 1)
    return names


def locate(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a cuext::Lookup for each of `names`, or with `everything` for each binary on the path."""
    installed, names, folders = list(sys.path), set(request["names"]), request["folders"]
    if request["everything"]:
        for folder in installed:
            names.update(binaries(folder, "", 6))
        for folder in folders:
            names.update(binaries(folder, "", 0))
    lookups = []
    for name in sorted(names):
        copies = (resolve(name, [entry])["file"] for entry in [*folders, *installed])
        lookups.append(
            {
                "name": name,
                "installed": resolve(name, installed),
                "from_folders": [resolve(name, [folder, *installed]) for folder in folders],
                "copies": list(dict.fromkeys(copy for copy in copies if copy)),
            }
        )
    return lookups


if __name__ == "__main__":
    serve(locate)
