"""Finds and rewrites the removed names in one file."""

from __future__ import annotations

import ast
import re
from typing import Any, Callable, NamedTuple

from cuext_python_edits import Editor
from cuext_python_names import IMPORT_ERRORS, bindings_of, call_of, full_name, imported_by, is_guarded
from cuext_removed_rules import CHANGED_CALLS, Rule, Rules
from cuext_scopes import Scope, Source, index_of, position

NUMBER_TYPES = {"bool", "complex", "float", "int"}


class Place(NamedTuple):
    """Something to tell the user about a file."""

    line: int
    message: str
    is_patched: bool


class Use(NamedTuple):
    """An expression that stands for a removed name."""

    rule: Rule
    nodes: list[Any]  # the imported name, then each attribute on the way
    scope: Scope

    def spelling(self) -> list[str]:
        """Return the parts as the file has them."""
        return [self.nodes[0].id, *(node.attr for node in self.nodes[1:])]


def constant(node: ast.AST) -> Any:
    """Return the value of a literal; None for any other expression."""
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def is_spread(call: ast.Call) -> bool:
    """Tell whether it has *args or **kwargs."""
    return any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords)


def fits(rule: Rule, node: ast.AST, scope: Scope) -> bool:
    """Tell whether the replacement takes the arguments that this use gives."""
    call = call_of(node, scope)
    if not rule.positional or not call:
        return not rule.positional
    named = all(each.arg in rule.keywords for each in call.keywords)
    return named and not is_spread(call) and len(call.args) <= rule.positional


def with_alias(name: str, local: str) -> str:
    """Spell an item of an import."""
    return name if name == local else f"{name} as {local}"


class NameRepair:
    """`is_own` tells whether the file's import of a top-level module finds one of the project's."""

    def __init__(self, source: Source, editor: Editor, rules: Rules, is_own: Callable[[str], bool]) -> None:
        self.source, self.editor, self.rules, self.is_own = source, editor, rules, is_own
        self.places: list[Place] = []
        self.left: list[str] = []  # the names of the uses that stay as they are
        stores = [each for each in source.all(ast.Attribute, ast.Subscript) if isinstance(each[0].ctx, ast.Store)]
        self.restored = {  # by the file itself, as in np.float = float
            str(constant(index_of(node))) if isinstance(node, ast.Subscript) else full_name(node, scope)
            for node, scope in stores
            if isinstance(node, ast.Attribute) or full_name(node.value, scope) == "sys.modules"
        }

    def run(self) -> list[Place]:
        """Note the edits, and return all places."""
        imported = {
            name
            for scope in self.source.scopes.values()
            for name, bindings in scope.bindings.items()
            if any(imported_by(each).partition(".")[0] in self.rules.packages for each in bindings)
        }
        for node, scope in self.source.all(ast.Name):
            if node.id in imported and isinstance(node.ctx, ast.Load):
                self.check_use(node, scope)
        for statement, scope in self.source.all(ast.Import, ast.ImportFrom):
            if not getattr(statement, "level", 0):
                self.check_import(statement, scope)
        return self.places

    def rule_for(self, name: str) -> Rule | None:
        """Return the rule, unless the project supplies the name."""
        rule = self.rules.find(name)
        if not rule or self.is_own(name.partition(".")[0]):
            return None
        return None if any(f"{name}.".startswith(f"{each}.") for each in self.restored) else rule

    def check_use(self, name: ast.Name, scope: Scope) -> None:
        """Look at the attributes that follow an imported name."""
        nodes: list[Any] = [name]
        while isinstance(self.source.parents[nodes[-1]], ast.Attribute):
            nodes.append(self.source.parents[nodes[-1]])
        rule = self.rule_for(full_name(nodes[-1], scope))
        if not rule:
            return
        attributes = rule.name.count(".") - full_name(name, scope).count(".")
        use = Use(rule, nodes[: max(attributes, 0) + 1], scope)
        if rule.function == "signed_bytes":
            self.make_unsigned(use)
            return
        if rule.function == "dropped_keyword":
            self.drop_keywords(use)
            return
        if rule.function == "yaml_load":
            call = call_of(use.nodes[-1], scope)
            if not call or len(call.args) + len(call.keywords) != 1 or is_spread(call):
                return
        elif attributes <= 0:  # the import is what fails
            return
        errors = {"yaml_load": {"TypeError"}, "symeig": {"RuntimeError"}}.get(rule.function, set())
        if is_guarded(use.nodes[-1], scope, {"AttributeError", *errors}):
            return
        rewrite = {"": self.rename, "yaml_load": self.add_loader, "symeig": self.call_eigh}[rule.function]
        span = self.editor.dotted(name, use.spelling())
        is_patched = span is not None and rewrite(use, span)
        self.left += [] if is_patched else [rule.name]
        self.places.append(Place(name.lineno, rule.message(), is_patched))

    def rename(self, use: Use, span: tuple[int, int]) -> bool:
        """Put the new name, or the value, in place of the old name."""
        rule = use.rule
        new = None
        if rule.value and self.are_built_in(rule.value, use.scope):
            new = rule.value
        elif rule.to and fits(rule, use.nodes[-1], use.scope):
            new = self.spell(rule.to, use)
        if new:
            self.editor.replace(*span, new)
        return bool(new)

    def add_loader(self, use: Use, _span: tuple[int, int]) -> bool:
        """Name the loader that PyYAML 5 took by default."""
        tokens = self.editor.parentheses(use.nodes[0])
        if len(use.nodes) != 2 or not tokens:
            return False
        self.editor.append_item(tokens[:-1], f"Loader={use.nodes[0].id}.FullLoader")
        return True

    def make_unsigned(self, use: Use) -> None:
        """Where a mode was given, Pillow read an array's bytes whatever their type. The unsigned type has the same."""
        call = call_of(use.nodes[-1], use.scope)
        if not call or len(call.args) + len(call.keywords) != 2 or not call.args:
            return
        for node in ast.walk(call.args[0]):
            if not isinstance(node, ast.Attribute) or not isinstance(node.value, ast.Name):
                continue
            if full_name(node, use.scope) in ("numpy.byte", "numpy.int8"):
                span = self.editor.dotted(node.value, [node.value.id, node.attr])
                if span:
                    self.editor.replace(*span, f"{node.value.id}.uint8")
                self.places.append(Place(node.lineno, use.rule.message(), bool(span)))

    def drop_keywords(self, use: Use) -> None:
        """Take out an argument that the function has lost, if its value is one word."""
        call, tokens = call_of(use.nodes[-1], use.scope), self.editor.parentheses(use.nodes[0])
        if not call or is_guarded(use.nodes[-1], use.scope, {"TypeError"}):
            return
        for keyword in (each for each in call.keywords if each.arg in use.rule.keywords):
            starts = [token.start for token in tokens]
            at = starts.index(self.editor.offset(keyword.value)) if self.editor.offset(keyword.value) in starts else 0
            is_simple = at > 2 and tokens[at - 2].text == keyword.arg and tokens[at + 1].text in ",)"
            if is_simple and tokens[at - 3].text == "," and tokens[at - 2].start - tokens[at - 3].end <= 1:
                self.editor.replace(tokens[at - 3].start, tokens[at].end, "")
            elif is_simple:
                self.editor.replace(tokens[at - 2].start, tokens[at + (tokens[at + 1].text == ",")].end, "")
            self.places.append(Place(keyword.value.lineno, use.rule.message(), is_simple))

    def call_eigh(self, use: Use, span: tuple[int, int]) -> bool:
        """Rewrite symeig(A, eigenvectors=True). It read the upper triangle, where eigh reads the lower."""
        call, tokens = call_of(use.nodes[-1], use.scope), self.editor.parentheses(use.nodes[0])
        if not call or not call.args or is_spread(call) or not tokens:
            return False
        given: dict[Any, ast.expr]
        given = {**dict(zip(["eigenvectors", "upper"], call.args[1:])), **{k.arg: k.value for k in call.keywords}}
        options = {"upper": True, **{key: constant(value) for key, value in given.items()}}
        if options not in ({"eigenvectors": True, "upper": True}, {"eigenvectors": True, "upper": False}):
            return False
        comma = [token for token in tokens[:-2] if token.text == ","][-len(given)]
        self.editor.replace(*span, f"{use.nodes[0].id}.linalg.eigh")
        self.editor.replace(comma.start, tokens[-2].end, ', UPLO="U"' if options["upper"] else "")
        return True

    def are_built_in(self, expression: str, scope: Scope | None) -> bool:
        """Tell whether its names mean what they do in an empty file. torch exports a float and an int of its own."""
        names = set(re.findall(r"\w+", expression))
        while scope and not names & scope.bindings.keys():
            if names & NUMBER_TYPES and any(each.module in ("torch", "numpy") for each in scope.star_imports):
                return False
            scope = scope.parent
        return scope is None

    def spell(self, target: str, use: Use) -> str | None:
        """Return how the place of a use can name `target`, adding an import if it must."""
        module, _, attribute = target.partition(":")
        if module == "builtins" and self.are_built_in(attribute, use.scope):
            return attribute
        for count in range(len(use.nodes) - 1, 0, -1):
            reached = full_name(use.nodes[count - 1], use.scope)
            if (
                attribute
                and f"{module}.{attribute}".startswith(reached + ".")
                and f"{reached}.".startswith(module + ".")
            ):
                return ".".join(use.spelling()[:count]) + f"{module}.{attribute}"[len(reached) :]
        return ".".join(filter(None, [module, attribute])) if self.add_import(module, use) else None

    def add_import(self, module: str, use: Use) -> bool:
        """Import a module beside the import that the use relies on, unless its name means something else."""
        top = module.partition(".")[0]
        bound = [each for scope in self.source.scopes.values() for each in scope.bindings.get(top, [])]
        if any(imported_by(each) != top for each in bound) or self.is_own(top):
            return False
        anchors = bindings_of(use.nodes[0], use.scope)
        for each in bound:
            is_sure = self.source.parents[each.statement] is self.source.top.node
            is_early = position(each.statement) < position(use.nodes[0])
            if is_sure and is_early and getattr(each.node, "name", "") == module:
                return True
        for anchor in anchors:  # in a function, the import would make the name local for the lines before it too
            earlier = (position(anchor.scope.node), position(anchor.statement)) if anchor.scope.parent else None
            names = self.source.all(ast.Name) if earlier and top not in anchor.scope.bindings else []
            if any(earlier and name.id == top and earlier[0] < position(name) < earlier[1] for name, _ in names):
                return False
        for anchor in anchors:
            self.editor.insert_before(anchor.statement, f"import {module}")
        return True

    def check_import(self, statement: Any, scope: Scope) -> None:
        """Look at each item of an import."""
        moved: dict[int, tuple[str, str]] = {}
        for index, alias in enumerate(statement.names):
            name = ".".join(filter(None, [getattr(statement, "module", ""), alias.name]))
            rule = self.rule_for(name)
            if not rule or rule.function in CHANGED_CALLS or is_guarded(statement, scope, IMPORT_ERRORS):
                continue
            new = self.new_import(statement, alias, rule, name[len(rule.name) :], scope)
            if new:
                moved[index] = new
            self.places.append(Place(getattr(alias, "lineno", statement.lineno), rule.message(), bool(new)))
        if moved:
            self.rewrite_import(statement, moved)

    def new_import(self, statement: Any, alias: Any, rule: Rule, rest: str, scope: Scope) -> tuple[str, str] | None:
        """Return the start and the item of the statement that binds the same name. `rest` follows the rule's name."""
        local = alias.asname or alias.name
        module, _, attribute = rule.to.partition(":")
        if isinstance(statement, ast.Import) and not alias.asname:
            if "." not in rule.name:
                return ("import", with_alias(module, local)) if module and not rest else None
            is_needed = any(f"{name}.".startswith(rule.name + ".") for name in self.left)
            return None if is_needed else ("import", rule.name.partition(".")[0])
        if rule.value:
            return (f"{local} =", rule.value) if not rest and self.are_built_in(rule.value, scope) else None
        uses = [each for each in self.source.all(ast.Name) if each[0].id == local] if rule.positional else []
        if not module or "." in attribute or not all(fits(rule, *each) for each in uses):
            return None
        if not attribute and not rest:
            return "import", with_alias(module, local)
        parent, _, last = (rule.to.replace(":", ".") + rest).rpartition(".")
        return f"from {parent} import", with_alias(last, local)

    def rewrite_import(self, statement: Any, moved: dict[int, tuple[str, str]]) -> None:
        """Change the moved items where they stand if all can share a statement, else give them their own."""
        tokens = self.editor.tokens(statement)
        keyword = next(index for index, token in enumerate(tokens) if token.text == "import")
        items: list[list[Any]] = [[]]  # the tokens of each, with its comma
        for token in tokens[keyword + 1 :]:
            if token.text not in "()":
                items[-1].append(token)
                items += [[]] if token.text == "," else []
        ends = [item[-2 if item[-1].text == "," else -1].end for item in items if item]
        own = f"from {statement.module} import" if keyword else "import"
        starts = [moved[index][0] if index in moved else own for index in range(len(ends))]
        kept = own if own in starts else starts[-1]
        if kept != own and not kept.startswith("from"):  # these take no parentheses
            lines = [" ".join(each) for each in moved.values()]
            self.editor.replace(tokens[0].start, tokens[-1].end, self.editor.separator(statement).join(lines))
            return
        if kept != own:
            self.editor.replace(tokens[0].start, tokens[keyword].end, kept)
        last = max(index for index, start in enumerate(starts) if start == kept)
        others: dict[str, list[str]] = {}
        for index, (start, item) in moved.items():
            if start == kept:
                self.editor.replace(items[index][0].start, ends[index], item)
                continue
            others.setdefault(start, []).append(item)
            span = (
                (items[index][0].start, items[index + 1][0].start) if index < last else (ends[index - 1], ends[index])
            )
            if "#" in self.editor.text[tokens[0].start : tokens[-1].end]:  # comments stay, inside the parentheses
                span = items[index][0].start, items[index][-1].end
            self.editor.replace(*span, "")
        for start, group in others.items():
            self.editor.insert_before(statement, f"{start} {', '.join(group)}")
