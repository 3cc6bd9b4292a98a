"""Follow the imports of a repository's scripts through its own files, without running any."""

from __future__ import annotations

import ast
import os
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from typing import Any

from cuext_helper import serve
from cuext_scopes import read_script

# How surely a script needs an import: whenever it starts, on some path, or not at all.
AT_START, LATER, OPTIONAL = range(3)
IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


def names_in(node: ast.AST) -> set[str]:
    """Return the names and attributes that an expression holds."""
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}


def is_main_guard(node: ast.AST) -> bool:
    """Tell whether this is `if __name__ == "__main__"`."""
    return isinstance(node, ast.If) and "__name__" in names_in(node.test)


def with_main_function(body: list[Any]) -> list[Any]:
    """Return a script's statements, and then those of each function that it is sure to call, such as `main`."""
    sure = [each for node in body for each in (node.body if is_main_guard(node) else [node])]
    simple = [node for node in sure if isinstance(node, (ast.Expr, ast.Assign))]
    called = {getattr(each.func, "id", "") for node in simple for each in ast.walk(node) if isinstance(each, ast.Call)}
    called |= {"main"} if any(is_main_guard(node) and "main" in names_in(node) for node in body) else set()
    functions = [node for node in body if isinstance(node, ast.FunctionDef) and node.name in called]
    inner = [each for node in functions for each in node.body]
    return body + [each for each in inner if isinstance(each, (ast.Import, ast.ImportFrom))]


def survives_failed_import(node: ast.Try) -> bool:
    """A handler that only raises or exits does not make the import optional."""
    for handler in node.handlers:
        if handler.type is None or names_in(handler.type) & IMPORT_ERRORS:
            last = handler.body[-1]
            return not isinstance(last, ast.Raise) and "exit" not in names_in(last)
    return False


def imports_in(statements: list[Any], need: int, is_script: bool) -> Iterator[tuple[Any, int]]:
    """Yield each import statement, and how surely it is needed."""
    for node in statements:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield node, need
        elif isinstance(node, ast.Try):
            inner = OPTIONAL if survives_failed_import(node) else need
            yield from imports_in(node.body + node.orelse, inner, is_script)
            yield from imports_in(node.handlers, OPTIONAL, is_script)
            yield from imports_in(node.finalbody, need, is_script)
        elif is_main_guard(node):
            yield from imports_in(node.body if is_script else node.orelse, need, is_script)
        elif isinstance(node, ast.If) and "TYPE_CHECKING" in names_in(node.test):
            yield from imports_in(node.orelse, need, is_script)
        else:
            inner = need if isinstance(node, (ast.With, ast.ClassDef, ast.ExceptHandler)) else max(need, LATER)
            for field in ("body", "orelse", "cases"):
                yield from imports_in(getattr(node, field, []), inner, is_script)


def folders_added_to_path(statements: list[Any]) -> Iterator[str]:
    """Yield the last name in each text that a top-level statement gives to sys.path."""
    for node in statements:
        if isinstance(node, (ast.Expr, ast.If)) and not is_main_guard(node) and {"sys", "path"} <= names_in(node):
            texts = [vars(each).get("value", vars(each).get("s")) for each in ast.walk(node)]
            yield from (os.path.basename(text.rstrip("/")) for text in texts if isinstance(text, str))


def is_standard(name: str) -> bool:
    """Tell whether this Python's own library has the module."""
    if hasattr(sys, "stdlib_module_names"):
        return name in sys.stdlib_module_names
    library = sysconfig.get_path("stdlib")
    entries = [entry for folder in ("", "lib-dynload") for entry in os.listdir(os.path.join(library, folder))]
    return name in sys.builtin_module_names or name in {entry.partition(".")[0] for entry in entries}


class Scan:
    """The files that one script reaches, and the modules that they take from elsewhere."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.root = request["root"]
        self.known = set(request["known"])
        self.files = set(request["files"])
        self.folders = {folder for file in self.files for folder in self.folders_above(file)}
        self.holders: dict[str, list[str]] = {}  # the folders from which each top-level name could be imported
        for path in sorted([*self.folders, *(file[:-3] for file in self.files)], key=lambda path: (len(path), path)):
            self.holders.setdefault(os.path.basename(path), []).append(os.path.dirname(path))
        self.trees: dict[str, list[Any]] = {}
        self.seen: dict[str, int] = {}
        self.imports: dict[str, dict[str, Any]] = {}
        self.absent: set[str] = set()
        self.script = ""
        self.added: set[str] = set()  # the names of the folders that the files put on sys.path

    def folders_above(self, path: str) -> Iterator[str]:
        """Yield those inside the repository."""
        while len(os.path.dirname(path)) > len(self.root):
            path = os.path.dirname(path)
            yield path

    def statements(self, file: str) -> list[Any]:
        """A file that can't be parsed has none."""
        if file not in self.trees:
            try:
                self.trees[file] = ast.parse(read_script(file)).body
            except (SyntaxError, ValueError, OSError, RecursionError, MemoryError):
                self.trees[file] = []
        return self.trees[file]

    def run(self, script: str) -> dict[str, Any]:
        """Return the fields of cuext::ScriptImports."""
        self.script, self.seen, self.imports, self.absent = script, {}, {}, set()
        queue = [(script, AT_START)]
        while queue:
            file, need = queue.pop()
            if self.seen.get(file, OPTIONAL + 1) > need:
                self.seen[file] = need
                self.added.update(folders_added_to_path(self.statements(file)))
                body = with_main_function(self.statements(file)) if file == script else self.statements(file)
                for node, inner in imports_in(body, need, file == script):
                    queue += [(found, inner) for found in self.follow(node, file, inner)]
        imports = sorted(self.imports.values(), key=lambda each: each["module"])
        return {"script": script, "imports": imports, "files": sorted(self.seen), "absent": sorted(self.absent)}

    def follow(self, node: Any, file: str, need: int) -> Iterator[str]:
        """Yield the repository's files that the statement runs."""
        is_from = isinstance(node, ast.ImportFrom)
        for alias in node.names:
            parts = [part for part in f"{node.module or '' if is_from else ''}.{alias.name}".split(".") if part]
            if is_from and node.level:
                start = os.path.normpath(os.path.join(file, *[".."] * node.level))
                yield from self.enter(os.path.dirname(start), [os.path.basename(start), *parts])
                continue
            holder, is_on_path = self.holder_of(parts, file)
            if holder:
                yield from self.enter(holder, parts)
            module = ".".join(parts)
            if not is_on_path and need < self.imports.get(module, {"need": OPTIONAL + 1})["need"]:
                self.imports[module] = dict(module=module, file=file, line=node.lineno, need=need, holder=holder)

    def holder_of(self, parts: list[str], file: str) -> tuple[str, bool]:
        """Return the repository's folder that has the name, and whether Python finds it with nothing installed."""
        name = parts[0]
        holders = self.holders.get(name, [])
        # A bare folder is a package only if nothing installed has its name, so a well-known name must go on in it.
        real = [each for each in holders if {f"{each}/{name}.py", f"{each}/{name}/__init__.py"} & self.files]
        for folder in (os.path.dirname(self.script), self.root):
            inner = "/".join([folder, *parts[:2]])
            is_meant = name not in self.known or (
                len(parts) > 1 and (inner in self.folders or inner + ".py" in self.files)
            )
            if folder in (holders if is_meant and not is_standard(name) else real):
                return folder, True
        if is_standard(name):
            return "", True
        for folder in real:
            if os.path.basename(folder) in self.added:
                return folder, True
        # Scripts add folders to sys.path, most often one near the file. A well-known name must be a project's.
        if name in self.known:
            real = [each for each in real if self.is_project(each)]
        near = sorted(real or ([] if name in self.known else holders), key=lambda each: not file.startswith(each))
        return (near[0] if near else ""), False

    def is_project(self, folder: str) -> bool:
        """Tell whether pip could install the packages in this folder."""
        tops = [folder, os.path.dirname(folder)] if os.path.basename(folder) in ("src", "python") else [folder]
        return any(os.path.isfile(os.path.join(top, name)) for top in tops for name in ("setup.py", "pyproject.toml"))

    def enter(self, path: str, parts: list[str]) -> Iterator[str]:
        """Yield the files on the way to a dotted name. A name that no file has may be a binary's."""
        for part in parts:
            path = os.path.join(path, part)
            if path + "/__init__.py" in self.files:
                yield path + "/__init__.py"
            elif path + ".py" in self.files:
                yield path + ".py"
                return
            elif path not in self.folders and path != self.root:
                self.absent.add(path)
                return


def answer(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Scan each script."""
    warnings.simplefilter("ignore")
    scan = Scan(request)
    return [scan.run(script) for script in request["scripts"]]


if __name__ == "__main__":
    serve(answer)
