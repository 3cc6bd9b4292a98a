"""The rows of presets/removed_python.toml, and which of them hold in this environment."""

from __future__ import annotations

import functools
import glob
import importlib
import importlib.util
import os
import re
from typing import Any, NamedTuple

DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "PIL": "pillow",
    "skimage": "scikit_image",
    "sklearn": "scikit_learn",
}  # by the module
# For functions that are still there, by the rewrite of their calls.
CHANGED_CALLS = {
    "yaml_load": "needs a Loader",
    "signed_bytes": "takes no signed bytes",
    "dropped_keyword": "has lost an argument",
}
IMPORTED = r"import\b([ \t]*\([^)]*|(?:.*\\\r?\n)*.*)"


class Rule(NamedTuple):
    """One removed name."""

    name: str
    since: str
    to: str
    value: str
    function: str
    advice: str
    positional: int
    keywords: list[str]

    def message(self) -> str:
        """Say what is gone, and what replaces it."""
        new = self.value or self.to.replace("builtins:", "").replace(":", ".")
        what = CHANGED_CALLS.get(self.function, "is gone")
        return f"{self.name} {what}; {self.advice or 'use ' + new}"


def release(version: str) -> tuple[int, ...]:
    """Return the first two numbers, so that 2.0.0a0 counts as 2.0."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@functools.lru_cache(maxsize=None)
def installed_release(package: str) -> tuple[int, ...]:
    """Read it from the package's version.py or the name of its metadata. Nothing if it is not installed."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.origin:
        return ()
    folder = os.path.dirname(spec.origin)
    for file in glob.glob(os.path.join(glob.escape(folder), "version.py")):
        with open(file, errors="replace") as text:
            found = re.search(r"^__version__\b.*?['\"](\d+\.\d+)", text.read(), re.MULTILINE)
        if found:
            return release(found[1])
    prefix = DISTRIBUTIONS.get(package, package) + "-"
    names = [name for name in os.listdir(os.path.dirname(folder)) if name.lower().startswith(prefix)]
    return max((release(name) for name in names if name.endswith("-info")), default=())


@functools.lru_cache(maxsize=None)
def is_missing(name: str) -> bool:
    """Import the modules on the way to a name. Of a package that is broken or not installed, nothing is missing."""
    parts = name.split(".")
    found: Any = None
    for count, part in enumerate(parts, 1):
        path = ".".join(parts[:count])
        try:
            found = getattr(found, part) if count > 1 and hasattr(found, part) else importlib.import_module(path)
        except ModuleNotFoundError as error:
            return len(parts) == 1 if count == 1 else f"{path}.".startswith(f"{error.name}.")
        except Exception:
            return False
    return False


class Rules:
    """Finds the rule for a full name. A package is looked at only once the code is seen to use one of its rules."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.by_name = {row["name"]: Rule(**row) for row in rows}
        self.packages = {name.partition(".")[0] for name in self.by_name}
        self.by_ending: dict[tuple[str, ...], list[Rule]] = {}  # the last two parts
        for rule in self.by_name.values():
            self.by_ending.setdefault(tuple(rule.name.split(".")[-2:]), []).append(rule)
        self.attribute = re.compile(r"\.[ \t]*(" + "|".join({each[-1] for each in self.by_ending}) + r")\b")

    def holds(self, rule: Rule) -> bool:
        """Tell whether the name is gone here."""
        package = rule.name.partition(".")[0]
        if rule.since:
            return installed_release(package) >= release(rule.since)
        return is_missing(rule.name) or (package in self.by_name and is_missing(package))

    def find(self, name: str) -> Rule | None:
        """Return the rule that holds for the longest start of a full name."""
        while name and not (name in self.by_name and self.holds(self.by_name[name])):
            name = name.rpartition(".")[0]
        return self.by_name.get(name)

    def may_apply(self, text: str) -> bool:
        """Tell from the words alone whether a file is worth parsing, which takes far longer."""
        imports = " ".join(re.findall(IMPORTED, text))
        endings: set[tuple[str, ...]] = {(word,) for word in re.findall(r"\w+", imports)}
        for module, items in re.findall(r"from[ \t]+([\w.]+)[\s\\]+" + IMPORTED, text):
            endings.add((module.partition(".")[0],))
            endings.update((module.rpartition(".")[2], word) for word in re.findall(r"\w+", items))
        renamed = re.findall(r"(\w+)[\s\\]+as[\s\\]+(\w+)", imports)
        for found in self.attribute.finditer(text):
            owner = re.split(r"\W", text[max(found.start() - 80, 0) : found.start()].rstrip("\\ \t\r\n"))[-1]
            endings.update((name, found[1]) for name, alias in [(owner, owner), *renamed] if alias == owner)
        rules = [rule for ending in endings & self.by_ending.keys() for rule in self.by_ending[ending]]
        return any((rule.name.partition(".")[0],) in endings and self.holds(rule) for rule in rules)
