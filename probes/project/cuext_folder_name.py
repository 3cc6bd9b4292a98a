"""Tell from the text of build scripts that they make no use of the name of the project's folder.

No watch can see a script take that name out of `__file__`. So each absolute path is followed through the text. It may
be extended, stored, opened and given to the builder. Whatever else is done with one counts as a use of the name.
"""

from __future__ import annotations

import ast
import re
from typing import Any, Iterable

from cuext_scopes import index_of, is_literal, last_name

# Modules that give the folder's path only in the ways that are listed below.
KNOWN_MODULES = {
    *("__future__", "distutils", "glob", "io", "json", "numpy", "os", "packaging", "pathlib", "platform", "re"),
    *("setuptools", "shutil", "sys", "sysconfig", "torch", "typing", "warnings"),
}
GIVE_PATHS = {"abspath", "realpath", "getcwd", "cwd", "resolve", "absolute"}
NOT_FOLLOWED = {
    *("relpath", "getcwdb", "readlink", "pardir", "parents", "samefile", "expandvars", "which", "inspect", "traceback"),
    *("globals", "locals", "vars", "getattr", "setattr", "eval", "type", "modules", "_getframe", "exc_info"),
    *("meta_path", "path_importer_cache", "Distribution", "run_setup", "catch_warnings"),
}
PLAIN_DUNDERS = {"__file__", "__name__", "__version__", "__doc__", "__all__", "__author__"}
SAME_PLACE = {"abspath", "realpath", "resolve", "absolute", "normpath", "Path", "str", "fspath"}
MAKE_NEW = {*SAME_PLACE, *GIVE_PATHS, "join", "joinpath", "glob", "iglob", "rglob", "list", "sorted", "dirname"}
BUILDERS = {"setup", "Extension", "CppExtension", "CUDAExtension", "load"}
PASS_ON = {*MAKE_NEW, *BUILDERS, "open", "walk", "dict", "tuple"}
LOOK_INSIDE = {
    *("exists", "isdir", "isfile", "is_dir", "is_file", "listdir", "find_packages", "chdir", "print"),
    *("read", "readlines", "read_text"),
}
ADD_TO_LIST = {"append", "extend", "insert"}
HOLDERS = (ast.List, ast.Tuple, ast.Dict, ast.Starred, ast.JoinedStr, ast.ListComp, ast.GeneratorExp, ast.IfExp)


class NameIsUsedError(Exception):
    """A path goes where it can't be followed."""


def text_of(node: Any) -> str:
    """Return a literal text; "" for any other node."""
    value = ast.literal_eval(node) if is_literal(node) else None
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def is_own_file(node: Any) -> bool:
    """Tell whether it is the script's path, whose folder is still within the project."""
    if isinstance(node, ast.Call) and last_name(node) in SAME_PLACE:
        return is_own_file(node.args[0] if node.args else getattr(node.func, "value", None))
    return isinstance(node, ast.Name) and node.id == "__file__"


def is_new(node: Any) -> bool:
    """Tell whether no other name can stand for the same list."""
    if isinstance(node, ast.Dict):
        return all(map(is_new, node.values))
    is_made = isinstance(node, ast.Call) and last_name(node) in MAKE_NEW
    return is_made or is_literal(node) or isinstance(node, (ast.List, ast.ListComp, ast.BinOp, ast.JoinedStr))


def is_python_path(node: ast.AST) -> bool:
    """Tell whether it is sys.path."""
    return isinstance(node, ast.Attribute) and (last_name(node.value), node.attr) == ("sys", "path")


def only_inserts(template: ast.AST) -> bool:
    """Tell whether it is a literal that takes its values whole."""
    return bool(text_of(template)) and not re.search(r"%[^s]|\{[^}]", text_of(template))


def keeps_whole(parent: Any, node: Any) -> bool:
    """Tell whether `parent` holds the path in `node`, and nothing that is computed from its letters."""
    if isinstance(parent, ast.BinOp):
        is_format = isinstance(parent.op, ast.Mod) and only_inserts(parent.left)
        return is_format or isinstance(parent.op, (ast.Add, ast.Div))
    if isinstance(parent, ast.FormattedValue):
        return parent.format_spec is None
    if isinstance(parent, ast.Attribute):
        return parent.attr == "parent" and is_own_file(node)
    if isinstance(parent, ast.Subscript):
        return node is parent.value and bool(text_of(index_of(parent)))
    return isinstance(parent, HOLDERS) and node not in getattr(parent, "keys", ())


class PathFlow:
    """Goes by names alone, in whichever scope or script, and so errs towards too many paths."""

    def __init__(self, trees: list[ast.Module]) -> None:
        self.nodes: list[Any] = [node for tree in trees for node in ast.walk(tree)]
        self.parents: dict[ast.AST, Any] = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.holding = {"__file__"}  # the variables and functions that may give a path
        self.values: dict[str, list[Any]] = {}  # of each name; None where it is no plain assignment
        for node in self.nodes:
            parent = self.parents.get(node)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not isinstance(parent, ast.AugAssign):
                is_plain = isinstance(parent, ast.Assign) and len(parent.targets) == 1
                self.values.setdefault(node.id, []).append(getattr(parent, "value", None) if is_plain else None)
            elif isinstance(node, (ast.arg, ast.FunctionDef)):
                self.values.setdefault(node.arg if isinstance(node, ast.arg) else node.name, []).append(None)

    def callee(self, call: ast.Call) -> str:
        """Return the name of a library's function; "" for one of the scripts' own."""
        values = self.values.get(last_name(call.func))
        if values is None:
            return last_name(call.func)
        is_builder = all(isinstance(each, (ast.Name, ast.Attribute)) and last_name(each) in BUILDERS for each in values)
        return "Extension" if is_builder else ""

    def store(self, target: Any) -> None:
        """Take a path into a variable."""
        if not isinstance(target, ast.Name):
            raise NameIsUsedError
        self.holding.add(target.id)

    def add_to(self, holder: Any) -> None:
        """Take a path into a list or a dict that exists already."""
        if is_python_path(holder):
            return
        while isinstance(holder, ast.Subscript) and text_of(index_of(holder)):
            holder = holder.value
        self.store(holder)
        if not all(map(is_new, self.values.get(holder.id, [None]))):
            raise NameIsUsedError

    def follow_call(self, call: ast.Call) -> None:
        """Follow a path that is an argument of `call`, or whose method that is."""
        name, owner = self.callee(call), getattr(call.func, "value", None)
        if name == "dirname" and not (call.args and is_own_file(call.args[0])):
            raise NameIsUsedError
        if any(each.arg in ("key", "opener", "onerror", "file") for each in call.keywords):
            raise NameIsUsedError
        if name in ADD_TO_LIST and owner:
            self.add_to(owner)
        elif name in PASS_ON or (name == "format" and owner and only_inserts(owner)):
            self.follow(call)
        elif name not in LOOK_INSIDE:
            raise NameIsUsedError

    def follow(self, node: Any) -> None:
        """Follow an expression that may hold a path to where its value goes."""
        parent = self.parents[node]
        above = self.parents.get(parent)
        if isinstance(parent, ast.Expr) or node is getattr(parent, "test", None):
            return
        if isinstance(parent, ast.Call) and node is parent.func:
            self.follow(parent)
        elif isinstance(parent, ast.Call):
            self.follow_call(parent)
        elif isinstance(above, ast.Call) and (
            isinstance(parent, ast.keyword) or (isinstance(parent, ast.Attribute) and above.func is parent)
        ):
            self.follow_call(above)
        elif keeps_whole(parent, node):
            if not isinstance(getattr(parent, "ctx", None), ast.Store):
                self.follow(parent)
        else:
            self.follow_statement(parent, node)

    def follow_statement(self, statement: Any, node: Any) -> None:
        """Follow a path into a name."""
        if isinstance(statement, (ast.Assign, ast.AugAssign)):
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                is_binding = isinstance(statement, ast.Assign) and isinstance(target, ast.Name)
                (self.store if is_binding else self.add_to)(target)
        elif isinstance(statement, (ast.For, ast.comprehension)) and node is statement.iter:
            loop: Any = statement.target
            is_walk = isinstance(node, ast.Call) and self.callee(node) == "walk" and isinstance(loop, ast.Tuple)
            self.store(loop.elts[0] if is_walk else loop)  # the others are mere names
        elif isinstance(statement, ast.withitem):
            self.store(statement.optional_vars)
        elif isinstance(statement, ast.Return):
            while not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
                statement = self.parents[statement]
            if statement.decorator_list:
                raise NameIsUsedError
            self.holding.add(statement.name)
        else:
            raise NameIsUsedError

    def is_opaque(self, node: Any, modules: set[str]) -> bool:
        """Tell whether a node may get at a path, or lead out of the project, in a way that is not followed."""
        parent = self.parents.get(node)
        if isinstance(node, ast.Import):
            return any(each.name.partition(".")[0] not in modules for each in node.names)
        if isinstance(node, ast.ImportFrom):
            takes_path = node.module == "sys" and any(each.name in ("path", "*") for each in node.names)
            return takes_path or (not node.level and (node.module or "").partition(".")[0] not in modules)
        if isinstance(node, ast.alias):
            special = {"sys", *GIVE_PATHS, *self.holding}
            is_renamed = node.asname and (node.name in special or node.asname in PASS_ON | LOOK_INSIDE)
            return bool(is_renamed) or node.name in NOT_FOLLOWED
        if is_python_path(node):
            return not isinstance(parent, ast.Attribute) or parent.attr not in ADD_TO_LIST
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            return True  # a hook, to which the builder may hand paths
        if isinstance(node, (ast.Name, ast.Attribute)):
            name = last_name(node)
            is_handed_on = (name == "sys" and not isinstance(parent, ast.Attribute)) or (
                name in GIVE_PATHS and node is not getattr(parent, "func", None) and not self.is_variable(node)
            )
            return is_handed_on or name in NOT_FOLLOWED or (name.startswith("__") and name not in PLAIN_DUNDERS)
        if isinstance(node, ast.Call) and last_name(node.func) == "exec":
            return len(node.args) > 1 and any(map(self.is_found_by_text, self.nodes))
        is_caught = isinstance(node, ast.ExceptHandler) and node.name is not None  # its message may hold a path
        return is_caught or isinstance(node, ast.ClassDef) or ".." in text_of(node).split("/")

    def is_variable(self, node: ast.AST) -> bool:
        """Tell whether it is one that is followed already."""
        return isinstance(node, ast.Name) and node.id in self.holding

    def is_found_by_text(self, node: ast.AST) -> bool:
        """Tell whether it may take a variable that holds a path from the dict of an exec()."""
        return text_of(node) in self.holding or last_name(node) in ("items", "values")

    def check(self, modules: set[str]) -> None:
        """Raise NameIsUsedError, unless every path is accounted for."""
        count = 0
        while count != len(self.holding):
            count = len(self.holding)
            for node in self.nodes:
                is_read = isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load)
                is_made = isinstance(node, ast.Call) and last_name(node.func) in GIVE_PATHS
                if is_made or (is_read and last_name(node) in self.holding):
                    self.follow(node)
        if any(self.is_opaque(node, modules) for node in self.nodes):
            raise NameIsUsedError


def may_use_folder_name(texts: Iterable[bytes | str], own_modules: set[str]) -> bool:
    """`texts` are all the project's code that has run, and `own_modules` the names under which it can be imported."""
    try:
        PathFlow([ast.parse(text) for text in texts]).check(KNOWN_MODULES | own_modules)
    except (NameIsUsedError, SyntaxError, ValueError, RecursionError):
        return True
    return False
