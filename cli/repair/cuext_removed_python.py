"""Search a project's Python files for what this environment no longer has, and write repaired copies."""

from __future__ import annotations

import ast
import functools
import gc
import os
import re
import warnings
from typing import Any

from cuext_changed_calls import WORDS, sampler_sources, whole_betas
from cuext_helper import serve
from cuext_legacy_autograd import CLASS, LegacyFunction, exporters, may_be_instantiated
from cuext_python_edits import Editor
from cuext_removed_names import NameRepair, Place
from cuext_removed_rules import Rules, installed_release
from cuext_scopes import Source, read_script

PYTHON_2 = re.compile(
    r"""\n[ \t]*(?:print[ \t]+[\w"'>]|exec[ \t]+[\w"']|except[ \t]+[\w.]+[ \t]*,|raise[ \t]+\w+[ \t]*,)"""
)
OLD_STYLE = "{} is an old-style autograd function, with an instance at {}:{}; use static methods and apply()"


class Search:
    """Files are named by their paths from the root."""

    def __init__(self, root: str, files: list[str], rules: Rules) -> None:
        self.root, self.rules = root, rules
        self.texts: dict[str, str] = {}
        self.sources: dict[str, Source] = {}
        self.editors: dict[str, Editor] = {}  # by the sources' own paths
        self.places: dict[str, list[Place]] = {}
        self.unreadable: dict[str, str] = {}
        self.linked: list[set[str]] = []  # files whose edits work only together
        self.modules: dict[str, set[str]] = {}  # the folders that have a module of each name
        for file in files:
            folder, name = os.path.split(os.path.splitext(file)[0])
            folder, name = os.path.split(folder) if name == "__init__" else (folder, name)
            self.modules.setdefault(name, set()).add(folder)
            try:
                self.texts[file] = read_script(os.path.join(root, file)).decode(errors="replace")
            except OSError as error:
                self.unreadable[file] = f"{file}: {error.strerror or error}"

    def parse(self, file: str) -> Source | None:
        """Return nothing for a file that this Python can't parse."""
        if file not in self.sources and file not in self.unreadable:
            try:
                source = Source(os.path.join(self.root, file))
                self.editors[source.path] = Editor(source.text)
                self.sources[file] = source
            except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
                line = getattr(error, "lineno", None) or 1
                kind = "it looks like Python 2" if PYTHON_2.search("\n" + self.texts[file]) else "it does not parse"
                self.unreadable[file] = f"{file}:{line}: {kind}: {getattr(error, 'msg', error)}"
        return self.sources.get(file)

    def is_own(self, file: str, module: str) -> bool:
        """Tell whether an import in `file` finds the project's module. Any will do where no other can be meant."""
        folders, beside = self.modules.get(module, set()), os.path.dirname(file)
        if module in self.rules.by_name or "" in folders:
            return bool(folders)
        return beside in folders and os.path.join(beside, "__init__.py") not in self.texts

    def check_names(self) -> None:
        """Apply the preset."""
        for file, text in self.texts.items():
            source = self.parse(file) if self.rules.may_apply(text) or PYTHON_2.search("\n" + text) else None
            if source:
                is_own = functools.partial(self.is_own, file)
                self.places[file] = NameRepair(source, self.editors[source.path], self.rules, is_own).run()

    def check_calls(self, torch: tuple[int, ...]) -> None:
        """Look for the arguments that this release of torch refuses."""
        repairs = [repair for since, repair in (((2, 6), whole_betas), ((2, 10), sampler_sources)) if torch >= since]
        for file, text in self.texts.items():
            source = self.parse(file) if repairs and WORDS.search(text) else None
            for repair in repairs:
                self.places.setdefault(file, []).extend(repair(source, self.editors[source.path]) if source else ())

    def check_autograd(self) -> None:
        """Look for the functions that have instances."""
        classes = [(file, name) for file, text in self.texts.items() for name in CLASS.findall(text)]
        for name in sorted({name for _, name in classes}):
            users = [file for file, text in self.texts.items() if name in text]
            if any(may_be_instantiated(name, self.texts[file]) for file in users):
                for file in sorted({file for file, each in classes if each == name}):
                    self.check_function(file, name, users)

    def check_function(self, file: str, name: str, users: list[str]) -> None:
        """Look at the classes of one name in one file."""
        source = self.parse(file)
        others = [each for each in users if each != file and re.search(rf"(class|def)[ \t]+{name}\b", self.texts[each])]
        for node, scope in source.all(ast.ClassDef) if source else ():
            function = LegacyFunction(node, scope, exporters(file, others))
            if node.name != name or not function.is_function():
                continue
            for user in filter(None, map(self.parse, users)):
                function.add_references(user)
            calls = [(os.path.relpath(x.scope.source.path, self.root), x.node.lineno) for x in function.failing()]
            if calls:
                message = OLD_STYLE.format(name, *calls[0])
                place = Place(node.lineno, message, function.rewrite(self.editors))
                self.places.setdefault(file, []).append(place)
                self.linked += [{file, *(caller for caller, _ in calls)}] if place.is_patched else []

    def repaired(self) -> dict[str, bytes]:
        """Return the new bytes of each file whose edits can be made."""
        editors = {file: self.editors[source.path] for file, source in self.sources.items()}
        results = {file: editor.result() for file, editor in editors.items() if editor.edits}
        failed = {file for file, data in results.items() if data is None}
        while any(group & failed and group - failed for group in self.linked):
            failed = failed.union(*(group for group in self.linked if group & failed))
        return {file: data for file, data in results.items() if data and file not in failed}


def search(request: dict[str, Any]) -> dict[str, Any]:
    """Apply `rules` to the `files` under `root`, and put the repaired copies into the folder `out`."""
    gc.disable()  # the trees live to the end
    warnings.simplefilter("ignore")
    found = Search(request["root"], request["files"], Rules(request["rules"]))
    found.check_names()
    found.check_calls(installed_release("torch"))
    if installed_release("torch") >= (1, 5):
        found.check_autograd()
    copies = {}
    for index, (file, data) in enumerate(found.repaired().items()):
        copies[file] = os.path.join(request["out"], str(index))
        with open(copies[file], "wb") as copy:
            copy.write(data)
    answer: dict[str, Any] = {"by_hand": [], "patched": [], "unreadable": sorted(found.unreadable.values())}
    changed = set(copies).union(*(group for group in found.linked if group & copies.keys()))
    for file, places in sorted(found.places.items()):
        for place in sorted(set(places)):
            kind = "patched" if place.is_patched and file in changed else "by_hand"
            answer[kind].append(f"{file}:{place.line}: {place.message}")
    return {**answer, "copies": copies}


if __name__ == "__main__":
    serve(search)
