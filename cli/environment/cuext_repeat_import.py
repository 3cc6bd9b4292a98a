"""Tell whether an import no longer fails as it did, with a package that is unpacked in a folder."""

from __future__ import annotations

import ast
import sys
from typing import Any

from cuext_check_imports import describe
from cuext_helper import serve
from cuext_scopes import read_script


def answer(request: dict[str, Any]) -> bool:
    """Another failure counts as none, since that version lacks its own dependencies here."""
    file, line = request["importer"]["file"], request["importer"]["line"]
    imports = [
        node for node in ast.walk(ast.parse(read_script(file))) if isinstance(node, (ast.Import, ast.ImportFrom))
    ]
    statements: list[Any] = [node for node in imports if node.lineno == line]
    if not statements:
        return False
    sys.path.insert(0, request["folder"])
    try:
        exec(compile(ast.Module(body=statements, type_ignores=[]), file, "exec"), {})
    except Exception as error:
        failure = describe(error, file, line)
        lost_the_name = failure["frames"][-1]["file"] == file
        return not lost_the_name and failure["message"].partition(" (/")[0] != request["message"].partition(" (/")[0]
    return True


if __name__ == "__main__":
    serve(answer)
