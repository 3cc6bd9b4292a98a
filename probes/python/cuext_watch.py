"""Record what setup.py depends on, so that its recipe can be reused until one of those things changes."""

from __future__ import annotations

import os
import site
import sys
from typing import Any

from cuext_helper import is_within

RUNS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "socket.connect"}


class Watch:
    """From construction on, notes the files opened and the environment variables read."""

    def __init__(self, project: str, stage: str, scripts: list[str]) -> None:
        self.scripts = scripts  # that are run, and so are not among the imported modules
        self.project = project
        self.stage = stage
        self.opened: set[str] = set()
        self.variables: set[str] = set()
        self.complete = hasattr(sys, "addaudithook")  # from Python 3.8
        if self.complete:
            sys.addaudithook(self.audit)
        environ: Any = type(os.environ)
        get_item = environ.__getitem__

        def watched(mapping: Any, name: Any) -> Any:
            self.variables.add(os.fsdecode(name))
            return get_item(mapping, name)

        environ.__getitem__ = watched

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Receive one of Python's audit events."""
        if event in RUNS_A_PROGRAM:
            self.complete = False
        elif event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if event == "open":
                self.opened.add(path)
            elif is_within(path, self.stage) and not is_within(os.path.realpath(path), self.project):
                self.complete = False  # the cache key lists what was copied, not what lies behind a link

    def report(self) -> dict[str, Any]:
        """Return the fields of cuext::RecipeInputs."""
        # Installed packages are covered by their versions, which are in the cache key.
        ignored = [sys.prefix, sys.base_prefix, site.getusersitepackages(), "/proc", "/sys", "/dev"]
        ignored.append(os.path.dirname(self.stage))
        files, outside = [], []
        for path in sorted(self.opened):
            if ".egg-info" in path or "__pycache__" in path:
                continue
            if is_within(path, self.stage):
                files.append(os.path.relpath(path, self.project))
            elif not any(is_within(path, folder) for folder in ignored):
                outside.append(path)
        imported = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        scripts = {os.path.abspath(file) for file in imported if isinstance(file, str) and os.path.isabs(file)}
        scripts.update(os.path.join(self.project, script) for script in self.scripts)
        return {
            "complete": self.complete,
            "files": files,
            "outside": outside,
            "scripts": sorted(os.path.relpath(file, self.project) for file in scripts if is_within(file, self.stage)),
            "variables": sorted(self.variables),
        }
