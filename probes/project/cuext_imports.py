"""Where the imports of a project lead: to its own files, to an installed wrapper, to a binary, or elsewhere."""

from __future__ import annotations

import os
from typing import Any

from cuext_helper import is_within
from cuext_scopes import Source


class Program:
    """The Python files that can be reached. A module is named by its path without ".py" or "/__init__.py"."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.root: str = request["root"]
        self.binaries: list[str] = request["binaries"]
        self.wrappers: dict[str, str] = request["wrappers"]  # the folders of installed packages, by their names
        self.sources: dict[str, Source | None] = {}
        self.unreadable: dict[str, str] = {}
        self.probed: dict[str, bool] = {}

    def exists(self, path: str) -> bool:
        """Tell whether a file or folder is there. The answer is valid while those in `probed` stay as they are."""
        if path not in self.probed:
            self.probed[path] = os.path.exists(path)
        return self.probed[path]

    def parse(self, file: str) -> Source | None:
        """Return nothing for a file that this Python can't parse."""
        if file not in self.sources:
            self.sources[file] = None
            try:
                self.sources[file] = Source(file) if self.exists(file) else None
            except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
                self.unreadable[file] = str(getattr(error, "msg", error))
        return self.sources[file]

    def source_of(self, module: str) -> Source | None:
        """Return a module's code; a namespace package has none."""
        package = os.path.join(module, "__init__.py")
        return self.parse(package if self.exists(package) else module + ".py")

    def is_module(self, module: str) -> bool:
        """Tell whether a file or a folder has that name."""
        return self.exists(module + ".py") or self.exists(module)

    def binary_at(self, module: str) -> str:
        """Return the name of the binary that is, or would be, at that path in some copy of its package."""
        names = [name for name in self.binaries if module.endswith(os.sep + name.replace(".", os.sep))]
        name = max(names, key=len, default="")
        # A top-level binary may share its name with a package of the project's, which wraps it.
        is_wrapper = name and "." not in name and (self.exists(module + ".py") or self.exists(module + "/__init__.py"))
        return "" if is_wrapper else name

    def wrapper_of(self, file: str) -> str:
        """Return the name of the installed package that holds `file`, or ""."""
        return next((name for name, folder in self.wrappers.items() if is_within(file, folder)), "")

    def find_top(self, name: str, importer: str) -> str:
        """Return the module that `import name` gives the file `importer`; "" if it is none of the project's."""
        own = self.wrapper_of(importer)
        folders = [os.path.dirname(importer)]
        while (
            not own and self.root and is_within(folders[-1], self.root) and os.path.dirname(folders[-1]) != folders[-1]
        ):
            folders.append(os.path.dirname(folders[-1]))
        if name in self.wrappers:
            # The project's copy of a package is checked as a whole; everything else gets the installed one.
            copies = (each for each in folders if os.path.basename(each) == name and self.exists(each + "/__init__.py"))
            return self.wrappers[name] if own else next(copies, self.wrappers[name])
        if own:
            return ""
        modules = (os.path.join(folder, name) for folder in [*folders, os.path.join(self.root, "src")])
        wraps_binary = any(binary.startswith(name + ".") for binary in self.binaries)
        for module in modules:
            is_code = self.exists(module + ".py") or self.exists(module + "/__init__.py")
            if (is_code or (self.exists(module) and not wraps_binary)) and module + ".py" != importer:
                return module if is_within(module, self.root) else ""
        return ""

    @staticmethod
    def relative_base(importer: str, level: int) -> str:
        """Return the package that `from .` or `from ..` means."""
        for _ in range(level):
            importer = os.path.dirname(importer)
        return importer
