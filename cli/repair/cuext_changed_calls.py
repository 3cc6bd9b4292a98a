"""Arguments that torch now refuses, in calls that no name in presets/removed_python.toml can stand for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from cuext_python_edits import Editor
from cuext_python_names import full_name
from cuext_removed_names import Place
from cuext_scopes import Source, is_literal, last_name

WORDS = re.compile(r"Sampler\s*\)|betas\s*=\s*[(\[](?:[^,]*,)?\s*\d+\s*[,)\]]")
SAMPLERS = ("torch.utils.data.Sampler", "torch.utils.data.sampler.Sampler")


def whole_betas(source: Source, editor: Editor) -> Iterator[Place]:
    """Adam takes no 0 for 0.0. Projects often hand it on through a dict, so any call with that keyword counts."""
    for keyword, _ in source.all(ast.keyword):
        items = getattr(keyword.value, "elts", []) if keyword.arg == "betas" else []
        for item in items if len(items) == 2 else []:
            if is_literal(item) and type(ast.literal_eval(item)) is int:
                token = editor.tokens(item)[0]
                editor.replace(token.start, token.end, repr(float(ast.literal_eval(item))))
                yield Place(item.lineno, "an optimizer's betas must be floats; write 0.0 for 0", True)


def sampler_sources(source: Source, editor: Editor) -> Iterator[Place]:
    """Sampler's own __init__ took the data set, and did nothing with it."""
    for call, scope in source.all(ast.Call):
        owner = scope.parent.node if scope.parent and scope.self_name() else None
        if not isinstance(owner, ast.ClassDef) or not scope.parent or not scope.parent.parent:
            continue
        bases = [full_name(base, scope.parent.parent) for base in owner.bases]
        is_super = last_name(call.func) == "__init__" and last_name(getattr(call.func, "value", call)) == "super"
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        if len(bases) != 1 or bases[0] not in SAMPLERS or not is_super or len(values) != 1:
            continue
        is_plain = not any(isinstance(each, (ast.Call, ast.Starred)) for each in ast.walk(values[0]))
        if is_plain:
            start = next(token for token in editor.tokens(call) if token.text == "__init__").end
            inside = [token for token in editor.tokens(call) if token.start >= start]
            depth = 0
            for token in inside:
                depth += (token.text == "(") - (token.text == ")")
                if depth == 0:
                    editor.replace(inside[0].end, token.start, "")
                    break
        yield Place(call.lineno, "Sampler.__init__ takes no data set; call it with no argument", is_plain)
