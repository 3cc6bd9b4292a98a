"""Build through the backend that a pyproject.toml names, without isolation, so that it sees the user's torch."""

from __future__ import annotations

import importlib.util
import os
import re
import zipfile
from typing import Any

from cuext_extensions import named_only
from cuext_own_build import built_modules, installed_modules
from cuext_package import wheel_name
from cuext_requirements import MissingRequirementsError, unmet, vendored


def require(requirements: list[str]) -> None:
    """Raise for those that the environment lacks."""
    missing = unmet(requirements)
    if missing:
        raise MissingRequirementsError(missing)


def describe_unbuilt(name: str, modules: list[str]) -> dict[str, Any]:
    """Return the recipe of a project that tells its modules only by building them."""
    known = modules or installed_modules(name) or [re.sub(r"\W+", "_", name)]
    return {"name": wheel_name(name), "extensions": [named_only(module, "") for module in known]}


def unpack(wheel: str, payload: str) -> dict[str, str]:
    """Lay a wheel out as cuext's own are, and return the recipe's `name`, `stem` and `tag`."""
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            path = archive.extract(entry, payload)
            if entry.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
    parts = os.path.basename(wheel).split("-")
    name = wheel_name(parts[0])
    stem = f"{name}-{parts[1]}"
    for entry_name in os.listdir(payload):
        ending = os.path.splitext(entry_name)[1]
        if ending in (".dist-info", ".data") and wheel_name(entry_name).startswith(wheel_name(stem)):
            os.rename(os.path.join(payload, entry_name), os.path.join(payload, stem + ending))
    for own in ("RECORD", "WHEEL"):
        os.remove(os.path.join(payload, stem + ".dist-info", own))
    return {"name": name, "stem": stem, "tag": "-".join(parts[-3:-1])}


def run_backend(request: dict[str, Any]) -> dict[str, Any]:
    """Return the recipe. It has only names unless this is the project's own build."""
    system, project, payload = request["build_system"], request["staged_project"], request["payload"]
    require(system["requirements"])
    library = vendored("pyproject_hooks")
    if not request["own_build"]:
        return describe_unbuilt(system["name"] or os.path.basename(request["project"]), [])

    settings: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in request["arguments"]["config_settings"]):
        earlier = settings.get(key)  # as for pip, a key that is repeated makes a list
        settings[key] = value if earlier is None else [*(earlier if isinstance(earlier, list) else [earlier]), value]
    # A CMake build asks torch for its place, or counts on being in the same environment.
    torch: Any = importlib.util.find_spec("torch")
    prefixes = [os.environ.get("CMAKE_PREFIX_PATH", ""), os.path.dirname(torch.origin)]
    os.environ["CMAKE_PREFIX_PATH"] = os.pathsep.join(filter(None, prefixes))
    hooks = library.BuildBackendHookCaller(project, system["backend"], system["backend_path"])
    require(hooks.get_requires_for_build_wheel(settings))
    os.makedirs(payload + ".wheel", exist_ok=True)
    wheel = hooks.build_wheel(payload + ".wheel", settings)
    recipe: dict[str, Any] = unpack(os.path.join(payload + ".wheel", wheel), payload)
    return {**recipe, "extensions": [named_only(*module) for module in built_modules(payload, []).items()]}
