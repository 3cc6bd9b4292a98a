"""Lend the environment's torch to the builds that pip and uv isolate. Their other requirements stay isolated."""

from __future__ import annotations

import importlib.machinery
import json
import os
import re
import subprocess
import sys
from typing import Any

# What a build may borrow: the tag of the Python that it is for, and that Python's path.
VARIABLE = "CUEXT_BORROWED_PATH"
TORCH_PACKAGES = ("torch", "torchgen", "functorch")
DESCRIBE = "import json, sys; print(json.dumps([sys.implementation.cache_tag, sys.path[1:]]))"


class TorchFinder:
    """Comes first, so that the environment's torch hides any that the installer has put into the build."""

    def __init__(self, path: list[str]) -> None:
        self.path = path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Answer for torch alone."""
        spec = importlib.machinery.PathFinder.find_spec(name, self.path) if name in TORCH_PACKAGES else None
        if spec is not None:  # torch looks for NVIDIA's libraries on the path
            sys.path.extend(folder for folder in self.path if folder not in sys.path)
        return spec

    def find_distributions(self, context: Any = None) -> Any:
        """Give importlib.metadata the version of that torch."""
        if getattr(context, "name", None) != "torch" or not hasattr(
            importlib.machinery.PathFinder, "find_distributions"
        ):
            return []
        context = type(context)(name="torch", path=self.path)
        return importlib.machinery.PathFinder.find_distributions(context)


class FallbackFinder:
    """Comes last. A setup.py that was written for --no-build-isolation imports NumPy and the like undeclared."""

    def __init__(self, path: list[str]) -> None:
        self.path = path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Answer for top-level modules."""
        return importlib.machinery.PathFinder.find_spec(name, self.path) if path is None else None


def borrow() -> None:
    """Serve a process of a build."""
    tag, path = json.loads(os.environ[VARIABLE])
    if tag == sys.implementation.cache_tag:
        finders: Any = sys.meta_path
        finders.insert(0, TorchFinder(path))
        finders.append(FallbackFinder(path))


def python_of_uv(settings: dict[str, Any]) -> str:
    """Return the Python that uv installs for. A script may have made or activated another since cuext started it."""
    descriptors = f"/proc/{os.getppid()}/fd"
    for descriptor in os.listdir(descriptors) if os.access(descriptors, os.R_OK) else []:
        folder, name = os.path.split(os.path.realpath(os.path.join(descriptors, descriptor)))
        if name == ".lock" and os.path.isfile(os.path.join(folder, "pyvenv.cfg")):  # uv holds it while it installs
            return os.path.join(folder, "bin", "python")
    conda = os.environ.get("CONDA_PREFIX", "")
    return os.path.join(conda, "bin", "python") if conda not in ("", settings["conda"]) else str(settings["python"])


def borrow_under_uv(settings: dict[str, Any]) -> None:
    """Serve the first process of a build, and those that it starts."""
    # With the variable set, that Python does not come here again.
    variables = {**os.environ, VARIABLE: json.dumps(["", []])}
    python = python_of_uv(settings)
    if not os.path.isfile(python):
        return
    answer = subprocess.run([python, "-c", DESCRIBE], env=variables, capture_output=True, text=True)
    if answer.returncode == 0:
        os.environ[VARIABLE] = answer.stdout.splitlines()[-1]
        borrow()


def lend_to_backends(module: Any, site: str) -> None:
    """Change pip._internal.utils.subprocess, which starts a backend with a PYTHONPATH that lacks cuext's `site`."""
    call = module.call_subprocess

    def call_subprocess(command: Any, *arguments: Any, **keywords: Any) -> Any:
        if any(str(word).endswith("_in_process.py") for word in command):
            own = [folder for folder in sys.path[1:] if os.path.isabs(folder)]
            keywords["extra_environ"] = {
                **(keywords.get("extra_environ") or {}),
                "PYTHONPATH": os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")])),
                VARIABLE: os.environ.get(VARIABLE) or json.dumps([sys.implementation.cache_tag, own]),
            }
        return call(command, *arguments, **keywords)

    module.call_subprocess = call_subprocess


def without_torch(argument: Any) -> Any:
    """Return a list of requirements less torch, if that is installed; and anything else as it is."""
    if not isinstance(argument, (list, set)) or importlib.machinery.PathFinder.find_spec("torch") is None:
        return argument
    return [line for line in argument if not re.match(r"\s*torch(?![\w.-])", str(line), re.IGNORECASE)]


def fetch_no_torch(module: Any) -> None:
    """Change pip._internal.build_env, which would download gigabytes of a torch that is not used."""

    def filtered(install: Any) -> Any:
        return lambda *arguments, **keywords: install(*map(without_torch, arguments), **keywords)

    for kind in vars(module).values():
        if isinstance(kind, type) and "install_requirements" in vars(kind):
            kind.install_requirements = filtered(kind.install_requirements)  # type: ignore[attr-defined]
