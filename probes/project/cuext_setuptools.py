"""Run a setup.py as pip would, and take the place of setuptools' runner of commands."""

from __future__ import annotations

import glob
import importlib
import os
import runpy
import shlex
import shutil
import sys
from typing import Any

from cuext_cmake_libraries import Library, build_libraries, standing_in_for, unbuilt_probes
from cuext_cython import add_numpy_headers, port_to_numpy_2, regenerate_aged_c, require_cython
from cuext_extensions import Paths, in_place, named_only
from cuext_numpy_distutils import stand_in_for_numpy_distutils
from cuext_own_build import built_modules, pack_linked_libraries, starts_cmake
from cuext_package import accept_bdist_wheel, lay_out
from cuext_pep517 import describe_unbuilt
from cuext_recorder import CUDA_ENDINGS, Recorder
from cuext_setup_text import literal_names
from cuext_watch import Watch

DEEPEST_HELPER = 4


class OwnBuild(BaseException):
    """Stops a recording where the project starts CMake. It is no Exception, so that handlers let it pass."""


def command_line(script: str, arguments: dict[str, list[str]]) -> list[str]:
    """Return sys.argv. The two settings are the only ones that setuptools' backend knows."""

    def words(key: str) -> list[str]:
        pairs = (setting.partition("=") for setting in arguments["config_settings"])
        return [word for name, _, value in pairs if name == key for word in shlex.split(value)]

    return [script, *words("--global-option"), "bdist_wheel", *words("--build-option"), *arguments["setup_args"]]


class SetupRun:
    """Patches base classes only, so that a project's own commands still run."""

    def __init__(self, request: dict[str, Any], paths: Paths, builder: Any, requirements: list[str]) -> None:
        self.request = request
        self.paths = paths
        self.builder = builder
        self.payload: str = request["payload"]
        self.recorder = None if request["own_build"] else Recorder(builder, paths)
        self.libraries: list[Library] = list(request["libraries"])
        self.helpers: list[str] = []
        self.renewed = port_to_numpy_2(request["cython_files"]) if request["repairs"] else []
        self.distribution: Any = None
        self.calls: list[Any] = []  # of setup(): the distributions that are laid out, which become one
        self.waiting: list[Any] = []  # those with no extension, until one has come that has
        self.recipe: dict[str, Any] = {}

        def note_setup_requires(_: Any, lines: Any) -> list[Any]:  # which setuptools would download
            requirements.extend(filter(None, lines.splitlines() if isinstance(lines, str) else map(str, lines)))
            return []

        setuptools = sys.modules["setuptools"]
        setuptools.Distribution.fetch_build_eggs = note_setup_requires
        base = importlib.import_module("distutils.dist").Distribution
        for distribution in (setuptools.Distribution, base):
            distribution.run_commands = lambda dist: self.run_commands(dist)
            accept_bdist_wheel(distribution)
        stand_in_for_numpy_distutils()

    def run(self, watch: Watch) -> dict[str, Any]:
        """Return the recipe."""
        if self.recorder is None:
            build_libraries(self.libraries, self.paths)
            self.run_script()
            return self.recipe

        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.stop_at_cmake)
        try:
            self.run_script()
        except OwnBuild:
            self.name_modules()
        except (Exception, SystemExit):
            if not self.retry_with_libraries(watch):
                raise
        else:
            if self.distribution is None:  # some give up with no status
                self.retry_with_libraries(watch)
        return {**self.recipe, "libraries": self.libraries, "helpers": self.helpers, "renewed": self.renewed}

    def retry_with_libraries(self, watch: Watch) -> bool:
        """Return False unless setup.py has looked in vain for a library that CMake can build."""
        missing = [path for path, kind in watch.kinds.items() if kind == "none"]
        missing += [path for path, listing in watch.listings.items() if not listing]
        self.libraries = unbuilt_probes(missing, self.paths)
        if self.libraries:
            with standing_in_for(self.libraries, self.paths):
                self.run_script()
        return bool(self.libraries)

    def run_script(self) -> None:
        """A project with only a pyproject.toml gets the script that setuptools' backend gives it."""
        os.chdir(self.paths.staged)
        self.calls, self.waiting = [], []
        for record in glob.glob(os.path.join(glob.escape(self.payload), "*.dist-info")):  # of a run that gave up
            shutil.rmtree(record)
        script = self.request["script"]
        sys.argv[:] = command_line(script, self.request["arguments"])
        try:
            if script.endswith(".py"):
                runpy.run_path(os.path.join(self.paths.staged, script), run_name="__main__")
            else:
                sys.modules["setuptools"].setup()
        except SystemExit as stop:
            if stop.code:
                raise
        except ModuleNotFoundError as error:
            helper = self.find_helper(error.name or ".")
            if not helper or helper in self.helpers or self.distribution is not None:
                raise
            self.helpers.append(helper)
            sys.path.append(os.path.dirname(os.path.normpath(os.path.join(self.paths.staged, helper))))
            self.run_script()

    def find_helper(self, module: str) -> str:
        """Return the file of that name in a folder above the project, or else the repository's only one."""
        if "." in module or module in self.request["known_requirements"]:
            return ""
        top = os.path.relpath(self.request["checkout"], self.paths.real)
        above = [os.path.join(*[os.pardir] * (count + 1), module + ".py") for count in range(top.count(os.pardir))]
        patterns = (os.path.join(top, *["*"] * depth, module + ".py") for depth in range(DEEPEST_HELPER))
        os.chdir(self.paths.staged)
        others = [file for pattern in patterns for file in glob.glob(pattern)]
        return next(filter(os.path.isfile, above), os.path.normpath(others[0]) if len(others) == 1 else "")

    @staticmethod
    def stop_at_cmake(event: str, arguments: tuple[Any, ...]) -> None:
        if starts_cmake(event, arguments):
            raise OwnBuild

    def name_modules(self) -> None:
        """Give the recipe what is known without the project's own build."""
        script = os.path.join(self.paths.staged, self.request["script"])
        calls = self.calls or [self.distribution]
        declared = [each for call in calls for each in getattr(call, "ext_modules", None) or ()]
        optional = [each.name for each in declared if each.optional]
        if self.distribution is None:
            name = next(iter(literal_names(script, "setup")), os.path.basename(self.paths.real))
            modules = [module for module in literal_names(script, "Extension") if module]
        else:
            name, modules = calls[0].get_name(), [each.name for each in declared]
        self.recipe = describe_unbuilt(name, modules)
        for extension in self.recipe["extensions"]:
            extension.update(arch_list=self.paths.own_arch_list(), is_optional=extension["name"] in optional)

    def run_commands(self, distribution: Any) -> None:
        """Do what bdist_wheel does; short of compiling, unless this is the project's own build."""
        self.distribution = distribution
        extensions = distribution.ext_modules or []
        if not extensions and self.recorder:
            if distribution.has_ext_modules():  # which a command of its own makes
                self.calls.append(distribution)
                self.name_modules()
            else:
                self.waiting.append(distribution)
                self.add_waiting()
            return
        self.calls.append(distribution)
        if extensions and distribution.get_name() == "UNKNOWN":
            distribution.metadata.name = extensions[0].name.strip("_")
        require_cython(extensions)
        if self.request["repairs"]:
            self.renewed += map(self.paths.relative, regenerate_aged_c(extensions))
            add_numpy_headers(extensions)
        needs_torch = (
            isinstance(each.extra_compile_args, dict) or any(str(name).endswith(CUDA_ENDINGS) for name in each.sources)
            for each in extensions
        )
        if "build_ext" not in distribution.cmdclass and any(needs_torch):
            distribution.cmdclass["build_ext"] = self.builder.BuildExtension
        build = distribution.get_command_obj("build")
        build.build_base = f"{self.payload}.{'recorded' if self.recorder else 'build'}" + "+" * (len(self.calls) - 1)
        build.build_lib = os.path.join(build.build_base, "lib")
        if self.recorder is None:
            self.build(distribution)
            return

        # The folders of objects are named after sources such as ../../a.cpp, and must stay in the scratch folder.
        build.build_temp = os.path.join(build.build_base, *["temp"] * 16)
        recorded = None
        earlier = self.recipe["extensions"] if len(self.calls) > 1 else []
        is_plain = not distribution.has_c_libraries() and all(each.sources for each in extensions)
        if not self.libraries and is_plain and all(each["sources"] for each in earlier):
            recorded = self.recorder.run(
                distribution, lambda: self.recipe.update(lay_out(distribution, self.payload)), self.payload
            )
            self.libraries = self.recorder.libraries
        if recorded:
            self.recipe.update(extensions=earlier + recorded, catches_errors=self.recorder.catches_errors)
            self.add_waiting()
        else:
            self.name_modules()

    def add_waiting(self) -> None:
        """Lay out the packages of the calls that have no extension."""
        while self.waiting and self.calls and all(each["sources"] for each in self.recipe["extensions"]):
            distribution = self.waiting.pop(0)
            distribution.get_command_obj("build").build_base = f"{self.payload}.{id(distribution)}"
            lay_out(distribution, self.payload)

    def build(self, distribution: Any) -> None:
        """Let the project build by its own means, and find the modules that it has made."""
        pack_linked_libraries(distribution.get_command_obj("build_ext"), self.paths.stage)
        self.recipe = dict(lay_out(distribution, self.payload))
        made = built_modules(self.payload, [each.name for call in self.calls for each in call.ext_modules or ()])
        places = {name: in_place(file, distribution, self.paths) for name, file in made.items()}
        self.recipe["extensions"] = [named_only(name, file, places[name]) for name, file in made.items()]
