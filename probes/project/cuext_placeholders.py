"""Files that stand in for modules while a project's commands run, and what those commands do with them."""

from __future__ import annotations

import os
import sys
from typing import Any

from cuext_helper import is_within

PLACEHOLDER = b"cuext: this stands in for a module that is yet to be linked\n"
COPIERS = ("shutil.py", "file_util.py")


def is_placeholder(path: str) -> bool:
    if not os.path.isfile(path) or os.path.getsize(path) != len(PLACEHOLDER):
        return False
    with open(path, "rb") as file:
        return file.read() == PLACEHOLDER


class Placeholders:
    """Notices whatever is to work on a module, such as strip or a writer of stubs, and the copies of one."""

    def __init__(self) -> None:
        self.made: list[str] = []
        self.marks: list[str] = []  # by which a command line may name one
        self.written: list[str] = []  # since the first was made, and so perhaps copies
        self.are_used = False
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.audit)

    def make(self, path: str, build_lib: str) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(PLACEHOLDER)
        self.made.append(path)
        self.marks += [build_lib, os.path.basename(path).partition(".")[0]]

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.marks:
            return
        if event in ("subprocess.Popen", "os.system", "ctypes.dlopen"):
            is_git = event == "subprocess.Popen" and os.path.basename(str(arguments[0])) == "git"
            self.are_used |= not is_git and any(mark in str(arguments[:3]) for mark in self.marks)
        elif event in ("os.rename", "os.link"):
            self.written.append(os.path.abspath(os.fsdecode(arguments[1])))
        elif event == "open" and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.written.append(path)
            elif path in self.made and os.path.basename(sys._getframe(1).f_code.co_filename) not in COPIERS:
                self.are_used = True

    def remove(self, payload: str, files: list[str]) -> bool:
        """Remove them all. Return True if the wheel has each, untouched, as one of `files` and nowhere else.

        A copy beside the sources is only for the developer.
        """
        self.marks = []
        copies = [path for path in dict.fromkeys(self.made + self.written) if is_placeholder(path)]
        for path in copies:
            os.remove(path)
        packed = {os.path.relpath(path, payload) for path in copies if is_within(path, payload)}
        return not self.are_used and packed == set(files)
