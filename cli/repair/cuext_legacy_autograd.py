"""Autograd functions that are called through an instance, as in Scale(2)(x), which torch has refused since 1.5.

The methods become static. What __init__ has stored travels to them as one more input, so an instance can be called
wherever it is kept.
"""

from __future__ import annotations

import ast
import os
import re
from typing import Any, NamedTuple

from cuext_python_edits import Editor
from cuext_python_names import bindings_of, call_of, full_name, is_guarded
from cuext_removed_names import constant
from cuext_scopes import Scope, Source, decorator_names, index_of, last_name, position

BASES = ("torch.autograd.Function", "torch.autograd.function.Function")
CLASS = re.compile(r"class[ \t]+(\w+)[ \t]*\([\w.\s]*Function\s*\)")
SETTINGS = "settings"
ONCE = "once_differentiable"


class Reference(NamedTuple):
    """A place that names the class."""

    node: Any
    scope: Scope

    def instance(self) -> ast.Call | None:
        """Return the call that makes an instance here."""
        return call_of(self.node, self.scope)

    def is_called_at_once(self) -> bool:
        """Tell whether it is the Scale of Scale(2)(x)."""
        instance = self.instance()
        return bool(instance and call_of(instance, self.scope))

    def instance_uses(self) -> list[tuple[Any, Scope]]:
        """Return the expressions in this file that stand for the instance."""
        instance, source = self.instance(), self.scope.source
        parent = source.parents[instance] if instance else None
        if not isinstance(parent, ast.Assign) or len(parent.targets) > 1 or not last_name(parent.targets[0]):
            return [(instance, self.scope)] if instance else []
        holder = parent.targets[0]
        uses = [each for each in source.all(type(holder)) if last_name(each[0]) == last_name(holder)]
        uses = [each for each in uses if isinstance(each[0].ctx, ast.Load)]
        if isinstance(holder, ast.Name) and not isinstance(self.scope.node, ast.ClassDef):
            uses = [each for each in uses if any(found.statement is parent for found in bindings_of(*each))]
        return uses


def may_be_instantiated(name: str, text: str) -> bool:
    """Tell from the words alone."""
    found = re.finditer(name + r"(?:[ \t]*\(|[ \t]+as\b)", text) if name in text else ()
    return any(not re.search(r"(class[ \t]+|\w)\Z", text[max(each.start() - 12, 0) : each.start()]) for each in found)


def exporters(file: str, others: list[str]) -> set[str]:
    """Return the last names of a file's module and packages, less the packages of `others` with the same class.

    "" stands for the package in `from . import`.
    """
    shared = {part for other in others for part in ("", *other.split(os.sep))}
    parts = os.path.splitext(file)[0].split(os.sep)
    return {"", *parts} - shared | {parts[-2] if parts[-1] == "__init__" and len(parts) > 1 else parts[-1]}


class LegacyFunction:
    """One subclass of Function, and the places that name it. `modules` are those that it may be imported from."""

    def __init__(self, node: ast.ClassDef, scope: Scope, modules: set[str]) -> None:
        self.node, self.scope, self.modules = node, scope, modules
        self.methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
        self.references: list[Reference] = []

    def is_function(self) -> bool:
        """Tell whether torch would refuse a call of its instances."""
        is_derived = any(full_name(base, self.scope) in BASES for base in self.node.bases)
        return is_derived and "forward" in self.methods and "__call__" not in self.scope_of(self.node).bindings

    def scope_of(self, node: ast.AST) -> Scope:
        """Return the scope inside the class or one of its methods."""
        return self.scope.source.scopes[node]

    def add_references(self, source: Source) -> None:
        """Note where a file names the class."""
        names = {self.node.name, *(each.asname for each, _ in source.all(ast.alias) if each.name == self.node.name)}
        for node, scope in source.all(ast.Name, ast.Attribute):
            if last_name(node) not in names or not isinstance(node.ctx, ast.Load):
                continue
            module, _, name = full_name(node, scope).rpartition(".")
            bindings = bindings_of(node, scope) if isinstance(node, ast.Name) else None
            if name == self.node.name:
                is_ours = module.rpartition(".")[2] in self.modules and not module.startswith(
                    ("torch.", "torchvision.")
                )
            elif bindings == []:
                is_ours = any(
                    (each.module or "").rpartition(".")[2] in self.modules for each in source.top.star_imports
                )
            else:
                is_ours = any(each.node is self.node for each in bindings or ())
            if is_ours:
                self.references.append(Reference(node, scope))

    def failing(self) -> list[Reference]:
        """Return where an instance is made that may be called. Scale().apply(x) works."""
        is_static = "staticmethod" in decorator_names(self.methods["forward"])

        def may_be_called(node: ast.AST, scope: Scope) -> bool:
            is_handed_on = not is_static and not isinstance(scope.source.parents[node], ast.Attribute)
            return is_handed_on or call_of(node, scope) is not None

        found = [each for each in self.references if any(may_be_called(*use) for use in each.instance_uses())]
        return [each for each in found if not is_guarded(each.node, each.scope, {"RuntimeError"})]

    def own_attributes(self, method: ast.FunctionDef) -> list[Any] | None:
        """Return each self.x of a method, in order; nothing if it does anything else with self."""
        parents, own = self.scope.source.parents, method.args.args[0].arg
        users = [parents[each] for each in ast.walk(method) if isinstance(each, ast.Name) and each.id == own]
        users = [each for each in users if method.name != "__init__" or last_name(each) not in ("super", "__init__")]
        return sorted(users, key=position) if all(isinstance(each, ast.Attribute) for each in users) else None

    def is_plain(self) -> bool:
        """Tell whether the class has only the three methods, with nothing that a context could not do for self."""
        others = [each for each in self.node.body if each not in self.methods.values()]
        if len(self.node.bases) > 1 or self.node.decorator_list or not all(isinstance(x, ast.Expr) for x in others):
            return False
        for name, method in self.methods.items():
            if name not in ("__init__", "forward", "backward") or method.decorator_list or not method.args.args:
                return False
            if method.body[0].lineno == method.lineno or self.own_attributes(method) is None:
                return False
        return True

    def keeps_no_state(self) -> bool:
        """Tell whether no call can see what an earlier one has stored: each now gets a context of its own."""
        parents = self.scope.source.parents
        steps = [self.methods[name] for name in ("forward", "backward") if name in self.methods]
        nodes = {node for step in steps for node in self.own_attributes(step) or ()}
        stores = {node for node in nodes if not isinstance(node.ctx, ast.Load)}
        reads = {node for node in nodes if node not in stores or isinstance(parents[node], ast.AugAssign)}
        carried: list[ast.AST] = []

        def follow(block: list[Any], stale: set[str]) -> set[str]:
            """Return the attributes that may still be an earlier call's after these statements."""
            for statement in block:
                heads = [statement.test] if isinstance(statement, ast.If) else getattr(statement, "items", [statement])
                inside: list[Any] = [node for head in heads for node in ast.walk(head)]
                carried.extend(node for node in inside if node in reads and node.attr in stale)
                if isinstance(statement, ast.If):
                    stale = follow(statement.body, stale) | follow(statement.orelse, stale)
                elif isinstance(statement, ast.With):
                    stale = follow(statement.body, stale)
                elif isinstance(statement, ast.Assign):
                    stale = stale - {node.attr for node in inside if node in stores}
            return stale

        follow([statement for step in steps for statement in step.body], {node.attr for node in stores})
        return not carried

    def takes_one_more_input(self) -> bool:
        """Tell whether forward can get a last parameter, and backward a last result."""
        arguments, parents = self.methods["forward"].args, self.scope.source.parents
        if arguments.vararg or arguments.kwarg or arguments.kwonlyargs or arguments.defaults:
            return False
        for node in ast.walk(self.node):
            if isinstance(node, ast.Attribute) and node.attr == "needs_input_grad":
                parent = parents[node]
                index = constant(index_of(parent)) if isinstance(parent, ast.Subscript) else None
                if not isinstance(index, int) or index < 0:
                    return False
        return not self.scope.source.top.bindings.keys() & {"vars", "tuple"}

    def rewrite(self, editors: dict[str, Editor]) -> bool:
        """Note the edits in `editors`, which are by the files' paths. False if the meaning might change."""
        editor, failing = editors[self.scope.source.path], self.failing()
        has_settings = "__init__" in self.methods
        if not has_settings and all(each.is_called_at_once() for each in failing):
            is_static = decorator_names(self.methods["forward"]) == ["staticmethod"]
            if not is_static and not self.is_plain():
                return False
            calls = [(editors[each.scope.source.path], each.node) for each in failing]
            pairs = [(caller, caller.parentheses(node)) for caller, node in calls]
            if any(len(tokens) != 2 for _, tokens in pairs):
                return False
            for caller, tokens in pairs:
                caller.replace(tokens[0].start, tokens[1].end, ".apply")
            if not is_static:
                self.make_static(editor)
            return True
        for each in self.references:
            is_in_super = last_name(each.scope.source.parents[each.node]) == "super"
            if not is_in_super and not (each.instance() and all(call_of(*use) for use in each.instance_uses())):
                return False
        if not self.is_plain() or not (all(each.is_called_at_once() for each in failing) or self.keeps_no_state()):
            return False
        if has_settings and not self.takes_one_more_input():
            return False
        self.add_call(editor, has_settings)
        self.make_static(editor)
        if has_settings:
            self.pass_settings(editor)
        return True

    def add_call(self, editor: Editor, has_settings: bool) -> None:
        """Let an instance be called."""
        forward = self.methods["forward"]
        newline, inner = editor.newline(forward), self.body_indentation(editor)
        call = "return self.apply(*inputs, vars(self))" if has_settings else "return self.apply(*inputs)"
        editor.insert_before(forward, f"def __call__(self, *inputs):{newline}{inner}{call}{newline}")

    def body_indentation(self, editor: Editor) -> str:
        """Return that of forward's statements."""
        line = editor.lines[self.first_statement().lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def first_statement(self) -> ast.stmt:
        """Return forward's first one after any docstring."""
        body = self.methods["forward"].body
        return body[1] if len(body) > 1 and ast.get_docstring(self.methods["forward"]) is not None else body[0]

    def make_static(self, editor: Editor) -> None:
        """An old backward had no derivative, and must not get a wrong one now."""
        editor.insert_before(self.methods["forward"], "@staticmethod")
        if "backward" in self.methods:
            editor.insert_before(self.methods["backward"], "@staticmethod")
            editor.insert_before(self.methods["backward"], "@" + ONCE)
            root: Any = self.node.bases[0]
            while isinstance(root, ast.Attribute):
                root = root.value
            for binding in bindings_of(root, self.scope):
                editor.insert_before(binding.statement, f"from torch.autograd.function import {ONCE}")

    def pass_settings(self, editor: Editor) -> None:
        """Give forward the instance's attributes, and backward a gradient of None for them."""
        forward = self.methods["forward"]
        taken = {getattr(each, "id", getattr(each, "arg", "")) for each in ast.walk(forward)}
        name = next(each for each in (SETTINGS + "_" * count for count in range(len(taken) + 1)) if each not in taken)
        editor.append_item(editor.parentheses(forward)[:-1], name)
        editor.insert_before(self.first_statement(), f"vars({forward.args.args[0].arg}).update({name})")
        for node, scope in self.scope.source.all(ast.Return):
            if scope.node is not self.methods.get("backward") or node.value is None:
                continue
            tokens, pair = editor.tokens(node)[1:], editor.parentheses(node)
            if isinstance(node.value, ast.Tuple):
                editor.append_item(tokens[:-1] if pair == tokens else tokens, "None")
            elif len(forward.args.args) == 2 and not self.is_tuple(node.value, scope):
                editor.append_item(tokens, "None")
            else:
                editor.replace(tokens[0].start, tokens[0].start, "tuple(")
                editor.replace(tokens[-1].end, tokens[-1].end, ") + (None,)")

    def is_tuple(self, value: ast.AST, scope: Scope) -> bool:
        """Tell whether a result that is not spelled as a tuple is one."""
        values = [each.node for each in bindings_of(value, scope)] if isinstance(value, ast.Name) else [value]
        return any(isinstance(each, ast.Tuple) or (each and last_name(each) == "tuple") for each in values)
