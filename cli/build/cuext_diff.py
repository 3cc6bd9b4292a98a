"""Write the unified diff between files and their repaired copies."""

from __future__ import annotations

import difflib
import os
from typing import Any

from cuext_helper import serve


def lines_of(path: str) -> list[bytes]:
    """Split at line feeds alone, as patch does."""
    with open(path, "rb") as file:
        return file.readlines()


def write_diff(request: dict[str, Any]) -> bool:
    """Write to `patch` the changes of each of `files`: its `name`, and the paths `before` and `after`."""
    with open(request["patch"], "wb") as patch:
        for file in request["files"]:
            name = os.fsencode(file["name"]) + (b"\t" if " " in file["name"] else b"")
            is_new = not os.path.exists(file["before"])
            texts = [] if is_new else lines_of(file["before"]), lines_of(file["after"])
            names = b"/dev/null" if is_new else b"a/" + name, b"b/" + name
            for line in difflib.diff_bytes(difflib.unified_diff, *texts, *names):
                patch.write(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return True


if __name__ == "__main__":
    serve(write_diff)
