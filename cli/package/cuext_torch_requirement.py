"""Compare a project's requirements of torch with the release that its wheel is built for."""

from __future__ import annotations

import urllib.parse
from typing import Any

from cuext_helper import serve
from cuext_requirements import vendored

PATCHES = range(100)


def specifier_of(requirement: Any) -> Any:
    """Return the versions that it allows. The URL of a wheel allows the one in its name."""
    file = urllib.parse.unquote(urllib.parse.urlsplit(requirement.url or "").path).rpartition("/")[2]
    if not file.endswith(".whl") or file.count("-") < 4:
        return requirement.specifier
    return vendored("packaging.specifiers").SpecifierSet("==" + file.split("-")[1])


def compare(request: dict[str, Any]) -> dict[str, list[str]]:
    """Return the `requirements` that the pin makes `redundant`, and those that are `contradicting` it."""
    built = vendored("packaging.version").Version(request["torch"])
    minor = "{}.{}".format(*built.release)
    releases = [f"{minor}.{patch}{local}" for patch in PATCHES for local in ("", "+" + request["variant"])]
    allowed = {*releases, str(built)}
    redundant, narrowing = [], []
    for line in request["requirements"]:
        try:
            requirement = vendored("packaging.requirements").Requirement(line)
            specifier = specifier_of(requirement)
        except ValueError:  # it stays as it is, for the installer to judge
            continue
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        fitting = {version for version in [*releases, str(built)] if specifier.contains(version, prereleases=True)}
        allowed &= fitting
        if not fitting.issuperset(releases):
            narrowing.append(line)
        elif not (requirement.marker or requirement.extras or requirement.url):
            redundant.append(line)
    return {"redundant": redundant, "contradicting": [] if allowed else narrowing}


if __name__ == "__main__":
    serve(compare)
