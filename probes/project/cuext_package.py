"""Have setuptools lay out everything that a wheel of the project would hold."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import shutil
from pathlib import Path
from typing import Any

from cuext_helper import Finished
from cuext_setup_text import always_calls_base


def wheel_name(name: str) -> str:
    """Spell a distribution's name as in a wheel's file name."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower())


def requirement_lines(distribution: Any) -> list[str]:
    """Return Requires-Dist fields, which setuptools before 68.2 leaves out of PKG-INFO."""
    lines = [str(requirement) for requirement in distribution.install_requires or []]
    for key, requirements in (distribution.extras_require or {}).items():
        extra, _, key_marker = key.partition(":")
        for requirement in requirements:
            name, _, own_marker = str(requirement).partition(";")
            markers = [f"({marker.strip()})" for marker in (own_marker, key_marker) if marker]
            markers += [f'extra == "{extra}"'] if extra else []
            lines.append(f"{name}; {' and '.join(markers)}" if markers else name)
    return [f"Requires-Dist: {line}" for line in lines]


def write_metadata(distribution: Any, egg_info: str, dist_info: str) -> None:
    """Turn an .egg-info folder into a .dist-info one."""
    os.makedirs(dist_info)
    with open(os.path.join(egg_info, "PKG-INFO"), encoding="utf-8") as file:
        head, _, description = file.read().partition("\n\n")
    fields = head.splitlines()
    if not any(field.startswith("Requires-Dist:") for field in fields):
        fields += requirement_lines(distribution)
    with open(os.path.join(dist_info, "METADATA"), "w", encoding="utf-8") as file:
        file.write("\n".join(fields) + "\n\n" + description)
    for name in ("entry_points.txt", "top_level.txt"):
        if os.path.isfile(os.path.join(egg_info, name)):
            shutil.copyfile(os.path.join(egg_info, name), os.path.join(dist_info, name))
    for licence in distribution.metadata.license_files or []:
        target = os.path.join(dist_info, "licenses", licence)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copyfile(licence, target)


def add_metadata(distribution: Any, egg_info: str, dist_info: str) -> None:
    """Add a further distribution's requirements and top-level names."""
    metadata = Path(dist_info, "METADATA")
    head, _, description = metadata.read_text(encoding="utf-8").partition("\n\n")
    metadata.write_text("\n".join([head, *requirement_lines(distribution)]) + "\n\n" + description, encoding="utf-8")
    with Path(dist_info, "top_level.txt").open("ab") as file:
        file.write(Path(egg_info, "top_level.txt").read_bytes())


def accept_bdist_wheel(distribution: Any) -> None:
    """Have that class parse the command line that pip gives setup.py, even if the environment has no bdist_wheel."""
    options = [("py-limited-api=", None, "the oldest Python of an abi3 wheel")]
    stand_in = type("bdist_wheel", (importlib.import_module("setuptools").Command,), {"user_options": options})
    parse = distribution.parse_command_line

    def parse_command_line(self: Any) -> Any:
        is_own = self.cmdclass.setdefault("bdist_wheel", stand_in) is not stand_in
        try:
            return parse(self)
        finally:
            if not is_own:
                del self.cmdclass["bdist_wheel"]

    distribution.parse_command_line = parse_command_line


def python_tag(distribution: Any) -> str:
    """Return the wheel's tags for Python and its ABI, as "cp310-abi3"; nothing for this Python's own."""
    if "bdist_wheel" in distribution.cmdclass:
        command = distribution.get_command_obj("bdist_wheel")
        command.ensure_finalized()
        return "-".join(command.get_tag()[:2])
    oldest = distribution.get_option_dict("bdist_wheel").get("py_limited_api", ("", ""))[1]
    return f"{oldest}-abi3" if oldest else ""


def install(distribution: Any, root: str) -> dict[str, str]:
    """Run `build` and `install` as bdist_wheel does. Return the recipe's `name`, `stem` and `tag`.

    Where setup.py calls setup() again, as for a library that it brings along, the first distribution takes in the rest.
    """
    os.makedirs(root, exist_ok=True)
    distribution.get_command_obj("build_scripts").executable = "python"  # installers replace exactly this
    distribution.get_command_obj("build_ext").inplace = False
    distribution.run_command("build")
    distribution.run_command("egg_info")
    egg_info = distribution.get_command_obj("egg_info")
    name = wheel_name(distribution.get_name())
    stem = f"{name}-{egg_info.egg_version.replace('-', '_')}"
    first = [entry[: -len(".dist-info")] for entry in os.listdir(root) if entry.endswith(".dist-info")]
    if first:
        name, stem = first[0].partition("-")[0], first[0]

    command = distribution.reinitialize_command("install", reinit_subcommands=True)
    command.root, command.compile, command.skip_build, command.warn_dir = root, False, True, False
    distribution.reinitialize_command("install_scripts").no_ep = True
    for key in ("headers", "scripts", "data", "purelib"):
        setattr(command, f"install_{key}", os.path.join(stem + ".data", key))
    command.install_platlib = command.install_lib = ""
    distribution.run_command("install")

    for entry in os.listdir(root):
        if entry.endswith(".egg-info"):
            shutil.rmtree(os.path.join(root, entry))
    (add_metadata if first else write_metadata)(
        distribution, egg_info.egg_info, os.path.join(root, stem + ".dist-info")
    )
    return {"name": name, "stem": stem, "tag": python_tag(distribution)}


def lay_out(distribution: Any, root: str) -> dict[str, str]:
    """As install(), from within the project's own bdist_wheel if that always goes on to build."""
    classes = getattr(distribution.cmdclass.get("bdist_wheel"), "__mro__", ())
    runners = [each for each in classes if "run" in vars(each)]
    usual = next((each for each in runners if each.__module__.startswith(("setuptools.", "wheel."))), None)
    if usual is None or not all(always_calls_base(each.run) for each in runners[: runners.index(usual)]):
        return install(distribution, root)

    result: dict[str, str] = {}

    def run(_: Any) -> None:
        result.update(install(distribution, root))
        raise Finished  # what follows would work on a wheel's file

    usual.run = run
    with contextlib.suppress(Finished):
        distribution.run_command("bdist_wheel")
    return result
