"""Which packages a build needs and the environment lacks."""

from __future__ import annotations

import importlib
import importlib.util
import re
import shutil
import traceback
from collections.abc import Iterable
from typing import Any

from cuext_helper import is_within

# A module is built against the user's own version of these, whatever the project asks for.
RUNTIME = {"torch": "torch", "numpy": "numpy", "oldest-supported-numpy": "numpy"}
PROGRAMS = ("cmake", "ninja", "patchelf")


class MissingRequirementsError(Exception):
    """Its argument is the list of them."""


def vendored(name: str) -> Any:
    """Import a module of `packaging` or `pyproject_hooks`, of which pip and setuptools bring copies."""
    for prefix in ("", "pip._vendor.", "setuptools._vendor."):
        try:
            return importlib.import_module(prefix + name)
        except ImportError:
            continue
    raise MissingRequirementsError([name.partition(".")[0].replace("_", "-")])


def name_of(requirement: str) -> str:
    """Return the distribution's name in its normal spelling."""
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement.strip())[0].lower())


def is_met(line: str) -> bool:
    """Tell whether a requirement is installed, or does not apply."""
    try:
        requirement = vendored("packaging.requirements").Requirement(line)
    except ValueError:  # nothing could be fetched for it
        return True
    name = name_of(line)
    if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
        return True
    if name in RUNTIME:
        return importlib.util.find_spec(RUNTIME[name]) is not None
    try:
        version = importlib.import_module("importlib.metadata").version(requirement.name)
    except ImportError:
        return name in PROGRAMS and shutil.which(name) is not None
    return bool(requirement.specifier.contains(version, prereleases=True))


def unmet(requirements: Iterable[str]) -> list[str]:
    """Return those that are not, in order."""
    return [line for line in dict.fromkeys(requirements) if not is_met(line)]


def lacking_plugins(declared: list[str]) -> list[str]:
    """Return the plug-ins of setuptools, without which a build passes and makes something else."""
    return unmet(line for line in declared if name_of(line).startswith("setuptools-"))


def failed_import(error: ImportError, stage: str) -> str:
    """Return the top package whose import failed, as the project has asked for it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    last_own = max((i for i, frame in enumerate(frames) if is_within(frame.f_code.co_filename, stage)), default=0)
    inner = [frame.f_globals.get("__name__", "") for frame in frames[last_own + 1 :]]
    inner = [name for name in inner if not name.startswith(("importlib", "_frozen", "cuext_"))]
    is_absent = isinstance(error, ModuleNotFoundError) and "." not in (error.name or ".")
    return str((error.name if is_absent or not inner else inner[0]) or "").partition(".")[0]


def asked_for(error: BaseException, known: dict[str, str]) -> list[str]:
    """Return the absent ones of the usual modules that a script's own message asks for."""
    phrase = r"\b(?:requires?|needs?|install) ['`\"]?{0}\b|\b{0}['`\"]? (?:is |must be )(?:required|needed|installed)"
    named = [module for module in known if re.search(phrase.format(re.escape(module)), str(error), re.IGNORECASE)]
    return [known[module] for module in named if importlib.util.find_spec(module) is None]


def missing_for(error: BaseException, declared: list[str], known: dict[str, str], stage: str) -> list[str]:
    """Return the requirements whose lack explains a failure. `known` has the one for each usual module.

    A name is never made from an import alone, since anybody may have published a package under it.
    """
    if isinstance(error, MissingRequirementsError):
        pinned = {name_of(line): line for line in declared}
        return [pinned.get(name_of(line), line) if line == name_of(line) else line for line in error.args[0]]
    asked = [] if getattr(error, "name", None) else asked_for(error, known)
    if asked:
        return asked
    if not isinstance(error, ImportError):
        is_config = "pyproject.toml" in str(error)  # in a form that this setuptools is too old for
        return unmet(line for line in declared if name_of(line) == "setuptools") if is_config else []
    module = failed_import(error, stage)
    wanted = known.get(module, "")
    lacking = unmet(declared)
    named = [line for line in lacking if name_of(line) in (name_of(module), name_of(wanted))]
    if named or not wanted:
        return named or lacking
    return [wanted] if importlib.util.find_spec(module) is None or not is_met(wanted) else []
