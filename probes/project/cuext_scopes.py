"""A Python file's scopes, and which assignments can reach a use of a name. Nothing is run."""

from __future__ import annotations

import ast
import os
import warnings
from typing import Any, Iterator, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
LARGEST_SCRIPT = 16 << 20  # as in probes/storage/input.hpp


def is_literal(node: ast.AST) -> bool:
    """Tell whether it is a number, a text, None, True or False, which Python 3.7 has a class each for."""
    return type(node).__name__ in ("Constant", "Num", "Str", "Bytes", "NameConstant")


def index_of(node: ast.Subscript) -> Any:
    """Return the expression in the brackets, which Python 3.8 wraps."""
    index: Any = node.slice
    return index.value if type(index).__name__ == "Index" else index


def position(node: Any) -> tuple[int, int]:
    """Return where it starts."""
    return node.lineno, node.col_offset


def positional_parameters(arguments: ast.arguments) -> list[ast.arg]:
    """Return the parameters before any star."""
    return [*getattr(arguments, "posonlyargs", []), *arguments.args]


class Binding(NamedTuple):
    """One place where a name gets a value."""

    statement: Any
    node: ast.AST | None  # an expression, a definition, an alias or a parameter; None if it can't be known
    scope: Scope  # in which `node` is evaluated


class Scope:
    """A module, a class, a function or a comprehension."""

    def __init__(self, source: Source, node: Any, parent: Scope | None) -> None:
        self.source, self.node, self.parent = source, node, parent
        self.bindings: dict[str, list[Binding]] = {}
        self.attributes: dict[str, list[Binding]] = {}  # of a class: what its methods assign to self
        self.shared: dict[str, Scope] = {}  # the owners of the names that are declared global or nonlocal
        self.changed: set[str] = set()  # the names whose list or dict may be changed in place
        self.star_imports: list[ast.ImportFrom] = []

    def outer_function(self) -> Scope | None:
        """Return the next scope in which a name is looked up, which is never a class."""
        scope = self.parent
        while scope and isinstance(scope.node, ast.ClassDef):
            scope = scope.parent
        return scope

    def self_name(self) -> str:
        """Return the name of a method's first parameter; "" for any other scope."""
        if not isinstance(self.node, FUNCTIONS) or not self.parent or not isinstance(self.parent.node, ast.ClassDef):
            return ""
        parameters = positional_parameters(self.node.args)
        return parameters[0].arg if parameters and "staticmethod" not in decorator_names(self.node) else ""


def last_name(node: ast.AST) -> str:
    """Return "no_grad" for torch.no_grad(), and so on."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def decorator_names(node: Any) -> list[str]:
    """Return the last name of each decorator of a function or class."""
    return [last_name(decorator) for decorator in getattr(node, "decorator_list", [])]


def read_script(path: str) -> bytes:
    """Return a Python file. Raises OSError, also for one that is too large to be code."""
    if not os.path.isfile(path):
        raise OSError("it is not a regular file")
    if os.path.getsize(path) > LARGEST_SCRIPT:
        raise OSError(f"it is larger than {LARGEST_SCRIPT >> 20} MiB")
    with open(path, "rb") as file:
        return file.read()


class Source:
    """A parsed file. Raises SyntaxError, ValueError, OSError or RecursionError."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.text = read_script(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(self.text, path)
        self.top = Scope(self, tree, None)
        self.scopes: dict[ast.AST, Scope] = {tree: self.top}
        self.parents: dict[ast.AST, ast.AST] = {}
        self.nodes: dict[type, list[tuple[Any, Scope]]] = {}  # by their kind, each with the scope that it runs in
        self.visit(tree, self.top, tree)

    def all(self, *kinds: type) -> list[tuple[Any, Scope]]:
        """Return the nodes of those kinds."""
        return [found for kind in kinds for found in self.nodes.get(kind, [])]

    def ancestors(self, node: ast.AST, scope: Scope) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yield each node from `node` up to the scope's own, with its parent."""
        while node is not scope.node and node in self.parents:
            yield node, self.parents[node]
            node = self.parents[node]

    def visit(self, node: Any, scope: Scope, statement: ast.AST) -> None:
        """Note what `node` binds, and go on to its children."""
        statement = node if isinstance(node, ast.stmt) else statement
        self.nodes.setdefault(type(node), []).append((node, scope))
        self.note(node, scope, statement)
        inner = scope
        if isinstance(node, (*FUNCTIONS, *COMPREHENSIONS, ast.ClassDef)):
            inner = self.scopes[node] = Scope(self, node, scope)
        outside = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())] if inner is not scope else ()
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, (ast.expr_context, ast.operator)):
                self.parents[child] = node
                self.visit(child, scope if child in outside else inner, statement)

    def note(self, node: Any, scope: Scope, statement: ast.AST) -> None:
        """Record what one node means for the names of `scope`."""
        if isinstance(node, ast.Name):
            parent = self.parents[node]
            if not isinstance(node.ctx, ast.Load):
                self.bind(scope, node.id, statement, self.assigned(node))
            elif isinstance(parent, ast.Attribute) or not isinstance(getattr(parent, "ctx", node.ctx), ast.Load):
                scope.changed.add(node.id)
        elif isinstance(node, ast.Attribute):
            owner = node.value.id if isinstance(node.ctx, ast.Store) and isinstance(node.value, ast.Name) else None
            if owner and scope.parent and owner == scope.self_name():
                scope.parent.attributes.setdefault(node.attr, []).append(Binding(statement, self.assigned(node), scope))
        elif isinstance(node, ast.arg):
            self.bind(scope, node.arg, scope.node, node)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            self.bind(scope, node.name, node, node)
        elif isinstance(node, ast.alias):
            if node.name == "*" and isinstance(statement, ast.ImportFrom):
                scope.star_imports.append(statement)
            else:
                self.bind(scope, node.asname or node.name.partition(".")[0], statement, node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            owner_scope = self.top if isinstance(node, ast.Global) else scope.outer_function() or self.top
            scope.shared.update(dict.fromkeys(node.names, owner_scope))
        elif isinstance(getattr(node, "name", None), str):  # except ... as, and the patterns of match
            self.bind(scope, node.name, statement, None)

    def bind(self, scope: Scope, name: str, statement: ast.AST, node: ast.AST | None) -> None:
        """Add a binding, unless the statement only annotates the name."""
        if not (isinstance(statement, ast.AnnAssign) and statement.value is None):
            scope.shared.get(name, scope).bindings.setdefault(name, []).append(Binding(statement, node, scope))

    def assigned(self, target: ast.AST) -> ast.AST | None:
        """Return the expression whose value `target` gets."""
        parent: Any = self.parents[target]
        if isinstance(parent, (ast.Assign, ast.AnnAssign)) or type(parent).__name__ == "NamedExpr":
            value: ast.AST | None = parent.value
            return value
        if isinstance(parent, ast.AugAssign):
            return parent
        whole = self.assigned(parent) if isinstance(parent, (ast.Tuple, ast.List)) else None
        if isinstance(whole, (ast.Tuple, ast.List)) and len(whole.elts) == len(parent.elts):
            starred = any(isinstance(each, ast.Starred) for each in [*whole.elts, *parent.elts])
            return None if starred else whole.elts[parent.elts.index(target)]
        return None

    def reaching(self, use: ast.AST, scope: Scope, bindings: list[Binding]) -> list[Binding]:
        """Leave out a scope's own bindings that come after `use`, are on another path, or are always replaced."""
        if len(bindings) < 2 or not isinstance(scope.node, (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)):
            return bindings
        chain = list(self.ancestors(use, scope))
        passed: list[ast.AST] = []  # the statements that always run before `use`
        for child, parent in chain:
            for field in ("body", "orelse", "finalbody"):
                block = getattr(parent, field, None)
                if isinstance(block, list) and child in block:
                    passed += block[: block.index(child)]
        start = max((position(each.statement) for each in bindings if each.statement in passed), default=(0, 0))
        own = next(child for child, _ in chain if isinstance(child, ast.stmt))
        loops = [parent for _, parent in chain if isinstance(parent, LOOPS) and position(parent) > start]

        around = {child for child, _ in chain}

        def is_on_other_path(statement: ast.AST) -> bool:
            for child, parent in self.ancestors(statement, scope):
                if isinstance(parent, ast.If) and child not in around:
                    block = parent.body if child in parent.body else parent.orelse
                    leaves = child in block and isinstance(block[-1], ast.Return)
                    if around.isdisjoint(block) and (leaves or not around.isdisjoint(parent.orelse)):
                        return child in block
            return False

        def reaches(binding: Binding) -> bool:
            if binding.scope is not scope:  # assigned by a function, whenever that is called
                return True
            is_before = binding.statement is not own and start <= position(binding.statement) < position(own)
            if is_before and not is_on_other_path(binding.statement):
                return True
            return any(child in loops for child, _ in self.ancestors(binding.statement, scope))

        return [binding for binding in bindings if reaches(binding)]
