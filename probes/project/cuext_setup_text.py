"""What the text of a setup.py says about the ways that it did not take."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
import sys
import textwrap
from typing import Any

from cuext_helper import is_within

ARGUMENT = re.compile(r"--[a-zA-Z][\w-]*$")


@functools.lru_cache(maxsize=None)
def parse(path: str) -> ast.AST:
    """Return an empty tree for a file that is no Python."""
    with contextlib.suppress(OSError, SyntaxError, ValueError), open(path, "rb") as file:
        return ast.parse(file.read())
    return ast.parse("")


def strings_in(tree: ast.AST) -> list[str]:
    """Return the constants that are strings."""
    constants = (node for node in ast.walk(tree) if type(node).__name__ in ("Constant", "Str"))
    return [value for node in constants for _, value in ast.iter_fields(node) if isinstance(value, str)]


def called_name(node: ast.AST) -> str:
    """Return "run" for a call of `run` or of `x.run`, and nothing for any other node."""
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def literal_names(path: str, ending: str) -> list[str]:
    """Return the names that are spelled out in calls of functions that end so."""
    names = []
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Call) and called_name(node).endswith(ending):
            given = [*node.args[:1], *(each.value for each in node.keywords if each.arg == "name")]
            names += [name for each in given if type(each).__name__ in ("Constant", "Str") for name in strings_in(each)]
    return list(dict.fromkeys(names))


def extension_switches(paths: list[str], variables: list[str]) -> list[str]:
    """Return the arguments, and those of `variables`, that are tested before an extension is declared."""
    found = []
    for tree in map(parse, paths):
        values: dict[str, list[ast.AST]] = {}  # what each name is set from, or under
        for node in ast.walk(tree):
            for statement in ast.walk(node) if isinstance(node, (ast.If, ast.Assign)) else ():
                targets = [each for target in getattr(statement, "targets", ()) for each in ast.walk(target)]
                for name in (each.id for each in targets if isinstance(each, ast.Name)):
                    values.setdefault(name, []).append(node.test if isinstance(node, ast.If) else node)
        makers = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and declares(node, set())}
        for node in ast.walk(tree):
            owner = node if isinstance(node, (ast.If, ast.IfExp)) else None
            leaves = owner is not None and any(isinstance(each, ast.Return) for each in ast.walk(owner))
            if owner is None or not (declares(owner, makers) or (leaves and is_in_maker(owner, tree, makers))):
                continue
            names = [each.id for each in ast.walk(owner.test) if isinstance(each, ast.Name)]
            for part in [owner.test, *(value for name in names for value in values.get(name, ()))]:
                found += [text for text in strings_in(part) if ARGUMENT.match(text) or text in variables]
    return list(dict.fromkeys(found))


def declares(tree: ast.AST, makers: set[str]) -> bool:
    """Tell whether it makes an Extension, by itself or through one of the functions `makers`."""
    return any(name.endswith("Extension") or name in makers for name in map(called_name, ast.walk(tree)))


def is_in_maker(node: ast.AST, tree: ast.AST, makers: set[str]) -> bool:
    """Tell whether the node lies in one of those functions."""
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef) and each.name in makers)
    return any(node in ast.walk(function) for function in functions)


def callers_catch_errors(stage: str) -> bool:
    """Tell whether the project's code on the stack would go on after an exception."""
    frame: Any = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        for node in ast.walk(parse(file)) if is_within(file, stage) else ():
            if not isinstance(node, ast.Try):
                continue
            lines = {getattr(each, "lineno", 0) for statement in node.body for each in ast.walk(statement)}
            goes_on = any(not isinstance(handler.body[-1], ast.Raise) for handler in node.handlers)
            if goes_on and frame.f_lineno in lines:
                return True
        frame = frame.f_back
    return False


def always_calls_base(method: Any) -> bool:
    """Tell whether a command's run() reaches that of its base on every way, and so can't be content with a download."""
    try:
        function: Any = ast.parse(textwrap.dedent(inspect.getsource(method))).body[0]
    except (OSError, SyntaxError, TypeError):
        return False
    for statement in function.body:
        call: Any = getattr(statement, "value", None)
        owner = getattr(getattr(call, "func", None), "value", None)
        if called_name(call) == "run" and owner is not None and getattr(owner, "id", "") != "subprocess":
            return True
        if any(isinstance(node, ast.Return) or called_name(node).endswith("exit") for node in ast.walk(statement)):
            return False
    return False
