"""Find pip, and have its copy of `packaging` read requirements and compare versions."""

from __future__ import annotations

import glob
import importlib
import importlib.util
import os
import sys
import sysconfig
from typing import Any

from cuext_helper import serve


def packaging(module: str) -> Any:
    """Import a part of it."""
    return importlib.import_module("pip._vendor.packaging." + module)


def pips(_request: dict[str, Any]) -> list[dict[str, str]]:
    """Return the installed pip, and the wheels from which ensurepip would install one."""
    found = []
    spec = importlib.util.find_spec("pip")
    if spec and spec.origin:
        found.append({"place": "", "version": importlib.import_module("pip").__version__})
    bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for folder in (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled):
        for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            found.append({"place": wheel, "version": os.path.basename(wheel).split("-")[1]})
    return found


def parse_one(text: str, marker: str, environment: dict[str, str], extras: list[str]) -> dict[str, Any]:
    """Return the parts of a requirement, or what is wrong with it. `text` is empty for a URL or a path."""
    try:
        parts: dict[str, Any] = {"applies": True}
        if marker:
            condition = packaging("markers").Marker(marker)
            parts["applies"] = any(condition.evaluate({**environment, "extra": extra}) for extra in ["", *extras])
        if text:
            requirement = packaging("requirements").Requirement(text)
            parts["name"] = packaging("utils").canonicalize_name(requirement.name)
            parts["extras"] = sorted(requirement.extras)
            parts["specifier"] = str(requirement.specifier)
        return parts
    except ValueError as error:
        return {"problem": str(error).splitlines()[0]}


def parse(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Markers are judged for this Python, or for the version that the request names."""
    version = request["python"]
    environment = {"python_version": version, "python_full_version": version + ".0"} if version else {}
    return [parse_one(each["text"], each["marker"], environment, request["extras"]) for each in request["lines"]]


def allowed(specifier: str, texts: list[str]) -> list[str]:
    """As an installer does, take a pre-release only if it is asked for or there is nothing else."""
    versions = {}
    for text in texts:
        try:
            versions[packaging("version").Version(text)] = text
        except ValueError:
            continue
    wanted = packaging("specifiers").SpecifierSet(specifier)
    chosen = list(wanted.filter(versions)) or list(wanted.filter(versions, prereleases=True))
    return [versions[version] for version in sorted(chosen)]


def matching(request: dict[str, Any]) -> list[list[str]]:
    """Answer for each pair of a specifier and versions."""
    return [allowed(pair["specifier"], pair["versions"]) for pair in request["pairs"]]


def answer(request: dict[str, Any]) -> Any:
    """Answer the request's question."""
    if request["pip"]:
        sys.path.insert(0, request["pip"])
    return {"pips": pips, "parse": parse, "matching": matching}[request["question"]](request)


if __name__ == "__main__":
    serve(answer)
