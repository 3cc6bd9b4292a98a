"""What a dotted name in a Python file stands for, and whether the code is ready for its absence."""

from __future__ import annotations

import ast
import re
from typing import Any

from cuext_scopes import FUNCTIONS, Binding, Scope, last_name, position

VERSION_WORD = re.compile(r"(?<!in)(?<!con)version|major|minor|^(is_?)?py(thon)?_?\d|^TYPE_CHECKING$", re.IGNORECASE)
LOOK_UPS = ("hasattr", "getattr", "dir")
ANY_ERROR = {"Exception", "BaseException"}
IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}


def bindings_of(name: ast.Name, scope: Scope) -> list[Binding]:
    """Return the bindings that can reach a use; none for a built-in."""
    body = scope.node.body if isinstance(scope.node, (ast.FunctionDef, ast.AsyncFunctionDef)) else None
    if body and scope.parent and position(name) < position(body[0]):  # a default or an annotation
        scope = scope.parent
    owner: Scope | None = scope.shared.get(name.id, scope)
    while owner and name.id not in owner.bindings:
        owner = owner.outer_function()
    if owner is None:
        return []
    found = owner.bindings[name.id]
    return scope.source.reaching(name, scope, found) if owner is scope else found


def imported_by(binding: Binding) -> str:
    """Return the full name of what an import binds, with the dots of a relative one; "" for any other binding."""
    statement, alias = binding.statement, binding.node
    if not isinstance(alias, ast.alias):
        return ""
    if isinstance(statement, ast.Import):
        return alias.name if alias.asname else alias.name.partition(".")[0]
    return "." * int(statement.level) + ".".join(filter(None, [statement.module, alias.name]))


def full_name(node: ast.AST, scope: Scope) -> str:
    """Return "numpy.linalg.svd" for np.linalg.svd; "" unless it surely starts with an imported name."""
    if isinstance(node, ast.Attribute):
        owner = full_name(node.value, scope)
        return owner and f"{owner}.{node.attr}"
    names = set(map(imported_by, bindings_of(node, scope))) if isinstance(node, ast.Name) else set()
    return names.pop() if len(names) == 1 else ""


def call_of(node: ast.AST, scope: Scope) -> ast.Call | None:
    """Return the call whose function `node` is."""
    parent = scope.source.parents.get(node)
    return parent if isinstance(parent, ast.Call) and parent.func is node else None


def is_version_test(test: ast.AST, scope: Scope, depth: int = 2) -> bool:
    """Tell whether it asks for a module's version or contents, itself or through a variable. args.version does not."""
    for node in ast.walk(test):
        word = last_name(node)
        if isinstance(node, ast.Call):
            is_look_up = word in LOOK_UPS and any(full_name(each, scope) for each in node.args[:1])
            if is_look_up or word == "find_spec":
                return True
        elif VERSION_WORD.search(word) and (full_name(node, scope) or (isinstance(node, ast.Name) and word.isupper())):
            return True
        for binding in bindings_of(node, scope) if depth and isinstance(node, ast.Name) else ():
            value = binding.statement.value if isinstance(binding.statement, ast.Assign) else binding.node
            if isinstance(value, (ast.expr, ast.FunctionDef)) and is_version_test(value, binding.scope, depth - 1):
                return True
    return False


def catches(kinds: list[Any], errors: set[str]) -> bool:
    """Tell whether handlers of these kinds take one of `errors`. None is a bare except."""
    named = {last_name(each) for kind in kinds for each in getattr(kind, "elts", [kind])}
    return None in kinds or bool(named & (errors | ANY_ERROR))


def tests_before(child: ast.AST, parent: Any) -> list[ast.AST]:
    """Return the conditions in `parent` on which it depends whether `child` runs."""
    if isinstance(parent, ast.BoolOp):
        values: list[ast.AST] = list(parent.values)
        return values[: values.index(child)]
    tests: list[ast.AST] = []
    if isinstance(parent, (ast.If, ast.IfExp)) and child is not parent.test:
        tests.append(parent.test)
    block = getattr(parent, "body", None)
    if isinstance(block, list) and child in block:
        earlier = [each for each in block[: block.index(child)] if isinstance(each, ast.If)]
        tests += [each.test for each in earlier if isinstance(each.body[-1], (ast.Return, ast.Continue))]
    return tests


def is_guarded(node: ast.AST, scope: Scope, errors: set[str]) -> bool:
    """Tell whether `node` depends on a version test, is a fallback, or may raise one of `errors` without harm."""
    source = scope.source
    runs_now = True  # a try around a definition does not cover the calls
    for child, parent in source.ancestors(node, source.top):
        if any(is_version_test(test, scope) for test in tests_before(child, parent)):
            return True
        if isinstance(parent, ast.ExceptHandler) and catches([parent.type], {*IMPORT_ERRORS, "AttributeError"}):
            return True
        kinds: list[Any] = []
        if isinstance(parent, ast.Try) and child in parent.body:
            kinds = [each.type for each in parent.handlers if not isinstance(each.body[-1], ast.Raise)]
        elif isinstance(parent, ast.With):
            calls = [item.context_expr for item in parent.items if last_name(item.context_expr) == "suppress"]
            kinds = [kind for call in calls for kind in getattr(call, "args", [])]
        if runs_now and catches(kinds, errors):
            return True
        runs_now = runs_now and not isinstance(parent, FUNCTIONS)
        scope = scope.parent if parent is scope.node and scope.parent else scope
    return False
