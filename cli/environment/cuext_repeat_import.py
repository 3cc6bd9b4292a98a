"""Tell whether an import no longer fails as it did, with a package that is unpacked in a folder."""

from __future__ import annotations

import ast
import os
import re
import sys
from typing import Any

from cuext_check_imports import check, describe
from cuext_helper import serve
from cuext_scopes import read_script


def gist(message: str) -> str:
    """Return its first line, less the file that an ImportError names."""
    return re.split(r"\n| \(/", message)[0]


def answer(request: dict[str, Any]) -> bool:
    """Another failure counts as none, since that version lacks its own dependencies here."""
    file, line = request["importer"]["file"], request["importer"]["line"]
    nodes = ast.walk(ast.parse(read_script(file)))
    statements: list[Any] = [
        node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom)) and node.lineno == line
    ]
    sys.path.insert(0, request["folder"])
    if not statements:  # the package fails when it is called, so only the whole script shows it
        sys.dont_write_bytecode = True
        sys.path.insert(1, os.path.dirname(request["script"]))
        return all(gist(each["message"]) != gist(request["message"]) for each in check(request["script"], ""))
    try:
        exec(compile(ast.Module(body=statements, type_ignores=[]), file, "exec"), {})
    except Exception as error:
        failure = describe(error, file, line)
        lost_the_name = failure["frames"][-1]["file"] == file
        return not lost_the_name and gist(failure["message"]) != gist(request["message"])
    return True


if __name__ == "__main__":
    serve(answer)
