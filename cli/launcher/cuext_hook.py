"""Under `cuext run`, send torch's JIT to cuext's builder, and its setuptools builder through cuext's launcher."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from cuext_extensions import Paths
from cuext_helper import is_within
from cuext_jit_call import calling_files, describe_load, original_sources
from cuext_replace_jit import replace_jit


def copy_into(file: str, folder: str) -> None:
    """Leave a module where the script has asked for it. Another rank may be loading an earlier copy."""
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".cuext-") as scratch:
        os.replace(shutil.copy(file, scratch), os.path.join(folder, os.path.basename(file)))


class Jit:
    """Takes the place of the function in which load() and load_inline() end."""

    def __init__(self, builder: Any, settings: dict[str, Any]) -> None:
        self.builder = builder
        self.settings = settings
        self.versions: dict[str, list[str]] = {}
        self.modules: dict[str, Any] = {}
        self.original = replace_jit(builder, self.load)
        self.default_folders: set[str] = set()
        default_folder = builder._get_build_directory

        def note_default(*arguments: Any, **keywords: Any) -> Any:
            folder = default_folder(*arguments, **keywords)
            if sys._getframe(1).f_code.co_filename == builder.__file__:
                self.default_folders.add(folder)
            return folder

        builder._get_build_directory = note_default

    def load(self, arguments: dict[str, Any]) -> Any:
        """Return what torch's function would."""
        if arguments.get("is_standalone") or arguments.get("with_sycl"):
            return self.original(**arguments)
        # As for `cuext build`, the project is the folder of the script that holds the sources, behind any wrapper.
        sources = [os.path.realpath(source) for source in original_sources(arguments)]
        project = os.path.commonpath([os.path.dirname(source) for source in sources])
        callers = [file for file in calling_files()[:2] if is_within(project, os.path.dirname(file))]
        caller = max(callers, key=lambda file: len(os.path.dirname(file)), default="")
        project = os.path.dirname(caller) or project
        paths = Paths({"stage": project, "staged_project": project, "project": project})
        paths.given_arch_list = self.settings["arch_list"]
        name = self.versioned(describe_load({**arguments, "sources": sources}, paths), sources)

        if name not in self.modules:
            extension = describe_load({**arguments, "sources": sources, "name": name}, paths)
            scripts = [os.path.basename(caller)] if caller else []
            file = self.build({"project": project, "scripts": scripts, "extension": extension})
            if arguments["build_directory"] not in self.default_folders:
                copy_into(file, arguments["build_directory"])
            if arguments["is_python_module"]:
                self.modules[name] = self.builder._import_module_from_library(name, os.path.dirname(file), True)
                # Scripts import the name after load(), which worked by itself before pybind11 3.
                sys.modules.setdefault(name, self.modules[name])
            else:
                sys.modules["torch"].ops.load_library(file)
                self.modules[name] = file
            if "cuext_debug" in sys.modules:
                sys.modules["cuext_debug"].adopt(self.modules[name], name, project)
        return self.modules[name]

    def versioned(self, extension: dict[str, Any], sources: list[str]) -> str:
        """A process can load a name only once, so a changed extension gets another, as it does from torch."""
        digest = hashlib.sha256(json.dumps(extension, sort_keys=True).encode())
        for source in sources:
            with open(source, "rb") as file:
                digest.update(file.read())
        seen = self.versions.setdefault(extension["name"], [])
        if digest.hexdigest() not in seen:
            seen.append(digest.hexdigest())
        version = seen.index(digest.hexdigest())
        return f"{extension['name']}_v{version}" if version else str(extension["name"])

    def build(self, request: dict[str, Any]) -> str:
        """Return the module's path. Progress goes to stderr."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as file:
            json.dump(request, file)
            file.flush()
            command = [*self.settings["jit_command"], sys.executable, file.name]
            undone = {name: was for name, (now, was) in self.settings["undo"].items() if os.environ.get(name) == now}
            variables = {**os.environ, **undone, "CUEXT_DEBUG_SESSION": ""}
            report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, env=variables).stdout or "{}")
        lines = []
        for finding in report.get("findings", []):
            if finding["severity"] != "note":
                lines += [
                    "{severity}[{id}]: {summary}".format(**finding),
                    *(f"  {line}" for line in finding["evidence"]),
                ]
        if not report.get("modules"):
            raise RuntimeError("\n".join([f"Error building extension '{request['extension']['name']}'", *lines]))
        if lines and not report["modules"][0]["cached"]:
            print(*lines, sep="\n", file=sys.stderr)
        return str(report["modules"][0]["path"])


def launch_compilers(builder: Any, settings: dict[str, Any]) -> None:
    """Have BuildExtension run the launcher's stand-ins, with Ninja or without."""
    join_cuda_home, build_extensions = builder._join_cuda_home, builder.BuildExtension.build_extensions

    def in_cuda_home(*parts: str) -> Any:
        return settings["nvcc"] if parts == ("bin", "nvcc") else join_cuda_home(*parts)

    def build(command: Any) -> None:
        roles = ["compiler_so_cxx", "compiler_cxx", "linker_so", "linker_so_cxx"]
        has_c = any(str(source).endswith(".c") for each in command.extensions for source in each.sources)
        for role in roles if has_c else ["compiler_so", *roles]:  # the stand-in would take C for C++
            words = getattr(command.compiler, role, None)
            if words and words[0] in (os.environ.get("CC"), os.environ.get("CXX")):
                setattr(command.compiler, role, [settings["cxx"], *words[1:]])
        paths = [path for each in command.extensions for path in (*each.sources, *each.include_dirs)]
        if any("$" in os.path.abspath(path) for path in (command.build_temp, *paths)):
            command.use_ninja = False  # torch writes them into Ninja's file as they are
        before = dict(os.environ)
        os.environ.update(CXX=settings["cxx"], PYTORCH_NVCC=settings["nvcc"])
        builder._join_cuda_home = in_cuda_home
        try:
            build_extensions(command)
        finally:
            builder._join_cuda_home = join_cuda_home
            os.environ.clear()
            os.environ.update(before)

    builder.BuildExtension.build_extensions = build


def adapt(builder: Any, settings: dict[str, Any]) -> None:
    """Change torch.utils.cpp_extension, which has just been imported."""
    if hasattr(builder, "_jit_compile"):
        Jit(builder, settings)
    launch_compilers(builder, settings)
