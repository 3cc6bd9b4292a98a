"""Choose the Python files that may lead to a binary, by their text alone. Parsing all of a large project is slow."""

from __future__ import annotations

import os
import re
from typing import Iterator

from cuext_helper import is_within
from cuext_imports import Program
from cuext_scopes import read_script

# The ways to a binary that do not spell its name. Apart, they are searched for far more quickly.
ELSEWHERE = (
    re.compile(r"cpp_extension"),
    re.compile(r"torch\.(ops|classes|library)\b"),
    re.compile(r"from torch import .*\b(ops|classes|library)\b"),
)
IMPORT = re.compile(r"import\b(?=[ \t\f]*(\((?:#[^\n]*\n|[^)#])*|[^\n;#]*))")
FROM = re.compile(r"\bfrom\b([\s.\w]*)$")


def text_of(program: Program, file: str) -> str:
    """Return "" for a file that can't be read."""
    try:
        return read_script(file).decode(errors="replace")
    except OSError as error:
        program.unreadable[file] = error.strerror or str(error)
        return ""


def is_start(text: str) -> bool:
    """Tell whether it may get at a binary without naming it."""
    return any(pattern.search(text) for pattern in ELSEWHERE)


def module_of(file: str) -> str:
    """Return its name as Program has it."""
    return os.path.dirname(file) if os.path.basename(file) == "__init__.py" else file[: -len(".py")]


def imports_in(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield what follows `from`, if anything, and the words after `import`. Strings and comments add some."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for version in (text, text.replace("\\\n", " ")) if "\\\n" in text else (text,):
        for match in IMPORT.finditer(version):
            origin = FROM.search(version[version.rfind("\n", 0, match.start()) + 1 : match.start()])
            yield "".join(origin[1].split()) if origin else "", re.findall(r"\w+|\*", match[1])


class ImportGraph:
    """Which files may import each module. It errs towards too many."""

    def __init__(self, root: str, files: list[str]) -> None:
        self.root = root
        self.names = {name for file in files for name in module_of(file).split(os.sep)}
        self.take_names: dict[str, list[str]] = {}  # from the module's own code
        self.take_module: dict[str, list[str]] = {}  # and with it, all that lies under it

    def places(self, dotted: str, file: str) -> Iterator[str]:
        """Yield each module that `file` may mean."""
        parts = [part for part in dotted.split(".") if part]
        if dotted.startswith("."):
            yield os.path.join(Program.relative_base(file, len(dotted) - len(dotted.lstrip("."))), *parts)
        elif parts[0] in self.names:
            yield os.path.join(self.root, "src", *parts)
            while os.sep in file and len(file) >= len(self.root):
                file = file.rpartition(os.sep)[0]
                yield os.sep.join([file, *parts])

    def add(self, file: str, text: str) -> None:
        """Note the imports of one file."""
        for origin, words in imports_in(text):
            if origin:
                modules = list(self.places(origin, file))
                for module in modules:
                    (self.take_module if "*" in words else self.take_names).setdefault(module, []).append(file)
                taken = [module + os.sep + word for module in modules for word in words if word in self.names]
            else:
                taken = [module for word in words for module in self.places(word, file)]
            for module in taken:
                self.take_module.setdefault(module, []).append(file)

    def importers(self, files: set[str]) -> set[str]:
        """Return `files`, and those that import one at any remove."""
        found, waiting = set(files), list(files)
        while waiting:
            module = module_of(waiting.pop())
            more = self.take_names.pop(module, [])
            while os.sep in module:
                more += self.take_module.pop(module, [])
                module = module.rpartition(os.sep)[0]
            waiting += set(more) - found
            found.update(more)
        return found


def connected(program: Program, files: list[str], names: set[str]) -> list[str]:
    """Leave out the files from which no chain of imports leads to one that spells one of `names`."""
    graph = ImportGraph(program.root, files)
    words = [re.compile(rf"{name}\b(?<!\w{name})") for name in map(re.escape, [*names, "import_module"])]
    installed = tuple(program.wrappers.values())
    ends = set()
    for file in files:
        text = text_of(program, file)
        if any(word.search(text) for word in words) or is_start(text) or file.startswith(installed):
            ends.add(file)
        else:
            graph.add(file, text)
    found = graph.importers(ends)
    return [file for file in files if file in found]


def involved(program: Program, files: list[str]) -> list[str]:
    """Leave out also the files that name neither a binary nor, at any remove, a module that does."""
    names = {part for binary in program.binaries for part in binary.split(".")} | set(program.wrappers)
    files = connected(program, list(filter(program.exists, files)), names)
    wanted = {"from .", *names, *(os.path.basename(module_of(file)) for file in files)}
    words, starts = {}, set()
    for file in files:
        text = text_of(program, file)
        words[file] = wanted.intersection(re.findall(r"from \.|\w+", text))
        if is_start(text):
            starts.add(file)
    packages: list[str] = []  # whose names a relative import need not spell
    chosen: set[str] = set()
    while True:
        more = [
            file
            for file, own in words.items()
            if file not in chosen
            and (file in starts or own & names or ("from ." in own and any(is_within(file, p) for p in packages)))
        ]
        if not more:
            return [file for file in files if file in chosen]
        chosen.update(more)
        packages += [os.path.dirname(file) for file in more if os.path.basename(file) == "__init__.py"]
        names.update(os.path.basename(module_of(file)) for file in more)
