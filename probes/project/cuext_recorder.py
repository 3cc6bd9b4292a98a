"""A compiler that only records. A project's own commands run against it to their end, so all of their hooks hold.

Compiles of an extension's sources and the link of their objects are recorded as they are issued; any other, such as a
test of a flag, is really run.
"""

from __future__ import annotations

import importlib
import inspect
import os
import re
import shlex
from typing import Any, Callable, NamedTuple

from cuext_cmake_libraries import Library, unbuilt_link_inputs
from cuext_extensions import Paths, compile_options, from_environment, in_place, take_include_dirs, without
from cuext_helper import is_within
from cuext_placeholders import Placeholders
from cuext_python_flags import split_off_pythons
from cuext_setup_text import callers_catch_errors
from cuext_torch_flags import TorchFlags, without_host_compiler

CUDA_ENDINGS = (".cu", ".cuh")
CXX_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".c++")
C_STANDARD = re.compile(r"-std=(c|gnu)\d")
COMPILER_ROLES = ("compiler_so", "compiler_so_cxx")
LINKER_ROLES = ("linker_so", "linker_so_cxx")
NEW_DTAGS = "-Wl,--enable-new-dtags"  # which some versions of setuptools put before an RPATH


class Compile(NamedTuple):
    source: str
    language: str  # the field of cuext::Extension for its options
    options: dict[str, Any]


class Recorder:
    """Patches base classes only, so that whatever a project puts around them runs first."""

    def __init__(self, builder: Any, paths: Paths) -> None:
        self.builder = builder
        self.paths = paths
        self.torch = TorchFlags(builder)
        self.command: Any = None  # the build_ext, while the project's commands run
        self.defaults: dict[str, list[str]] = {}  # each of the compiler's programs with its flags, before any hook
        self.compiles: dict[str, Compile] = {}  # by object, until they are linked
        self.device_link: list[str] = []
        self.link_command: list[str] | None = None  # a list while a module is being linked
        self.modules: dict[str, dict[str, Any]] = {}
        self.libraries: list[Library] = []  # that CMake has to build first
        self.placeholders = Placeholders()
        self.is_exact = True  # else the records do not say all that the project does
        self.catches_errors = False

        compiler = importlib.import_module("distutils.unixccompiler").UnixCCompiler
        self.write_ninja_file = builder._write_ninja_file
        builder._write_ninja_file_and_compile_objects = self.compile_with_ninja
        for name in ("spawn", "call"):  # the name depends on setuptools' version
            self.replace(compiler, name, self.spawn)
        self.replace(compiler, "link", self.link)
        self.replace(compiler, "_setup_compile", self.prepare_compile)

    def replace(self, owner: Any, name: str, method: Any) -> None:
        """Have `method` called with the compiler, the named arguments and the original call, while a build_ext runs."""
        owner = next((base for base in owner.__mro__ if name in vars(base)), None)  # where others patch it too
        if owner is None:
            return
        original = getattr(owner, name)

        def replacement(compiler: Any, *arguments: Any, **keywords: Any) -> Any:
            def call_original() -> Any:
                return original(compiler, *arguments, **keywords)

            if self.command is None:
                return call_original()
            named = inspect.signature(original).bind(compiler, *arguments, **keywords).arguments
            return method(compiler, named, call_original)

        setattr(owner, name, replacement)

    def run(self, distribution: Any, build: Callable[[], None], payload: str) -> list[dict[str, Any]] | None:
        """Return the fields of each cuext::Extension, or None if only the project's own build would be right."""
        command = distribution.get_command_obj("build_ext")
        command.force = True
        self.modules = {}
        build_extensions = command.build_extensions

        def note_defaults_and_build() -> None:
            roles = (*COMPILER_ROLES, *LINKER_ROLES)
            self.defaults = {role: list(getattr(command.compiler, role, None) or ()) for role in roles}
            command.parallel = None
            build_extensions()

        compiler = importlib.import_module("distutils.unixccompiler").UnixCCompiler
        if getattr(compiler.spawn, "__module__", "").startswith("numpy."):  # numpy.distutils has put in its own
            self.replace(compiler, "spawn", self.spawn)
        command.build_extensions = note_defaults_and_build
        self.command = command
        try:
            build()
        except (Exception, SystemExit):
            if self.is_exact and not self.placeholders.made:
                raise
            self.is_exact = False  # it may have needed the real module
        finally:
            self.command = None
            files = [module["file"] for module in self.modules.values()]
            self.is_exact &= self.placeholders.remove(payload, files)

        names = [self.name_of(command, each) for each in command.extensions or ()]
        is_whole = names and all(name in self.modules for name in names)
        return [self.modules[name] for name in names] if self.is_exact and is_whole and not self.libraries else None

    @staticmethod
    def name_of(command: Any, extension: Any) -> str:
        return str(command.get_ext_fullname(extension.name).replace("/", "."))

    def is_declared(self, source: str) -> bool:
        return any(source in map(str, extension.sources) for extension in self.command.extensions or ())

    def prepare_compile(self, compiler: Any, arguments: dict[str, Any], original: Any) -> Any:
        """Let any kind of source through, so that it is cuext which says what nothing can compile."""
        endings = [os.path.splitext(source)[1] for source in arguments["sources"]]
        if any(ending in compiler.src_extensions and ending not in CUDA_ENDINGS + CXX_ENDINGS for ending in endings):
            self.is_exact = False  # such as assembly
        compiler.src_extensions = list(dict.fromkeys([*compiler.src_extensions, *endings]))
        self.torch.note_own_flags(arguments["extra"])
        return original()

    def default_of(self, compiler: Any, roles: tuple[str, ...], command: list[str]) -> list[str]:
        """Return what the program that `command` starts with was before any hook."""
        programs = {role: list(getattr(compiler, role, None) or ()) for role in roles}
        fitting = [role for role, words in programs.items() if words and command[: len(words)] == words]
        return self.defaults.get(max(fitting, key=lambda each: len(programs[each]), default=roles[0]), [])

    def spawn(self, compiler: Any, arguments: dict[str, Any], original: Any) -> Any:
        words = [str(word) for word in arguments.get("cmd") or arguments["args"][0]]  # as numpy.distutils has it
        if self.link_command is not None:
            self.link_command += words
            return None
        sources = [word for word in words if self.is_declared(word)]
        if len(sources) != 1 or "-c" not in words or "-o" not in words[:-1]:
            return original()
        programs = [os.path.basename(word) for word in words[:2]]
        if sources[0].endswith(CUDA_ENDINGS) != ("nvcc" in programs):
            self.is_exact = False
        at = words.index("-o")
        is_c = sources[0].endswith(".c") and not any("++" in name for name in programs if not name.startswith("-"))
        self.record(compiler, sources[0], words[at + 1], without(words[:at] + words[at + 2 :], sources), is_c)
        return None

    def compile_with_ninja(self, **arguments: Any) -> None:
        """Take the place of the step in which torch's builder writes its Ninja file and runs it."""

        def words(*keys: str) -> list[str]:
            return shlex.split(" ".join(word for key in keys for word in arguments.get(key) or ()))

        compiler = self.command.compiler
        if self.builder._write_ninja_file is not self.write_ninja_file:
            self.is_exact = False
        # torch gives C++ the flags for C. Whoever sets only CXXFLAGS means those.
        inherited = [] if "CFLAGS" in os.environ else from_environment("CXXFLAGS")
        for source, object_file in zip(arguments["sources"], arguments["objects"]):
            if str(source).endswith(CUDA_ENDINGS):
                command = ["nvcc", *words("cuda_cflags", "cuda_post_cflags")]
            else:
                command = [compiler.compiler_so[0], *words("cflags"), *inherited, *words("post_cflags")]
            # torch gives every source to the C++ compiler, which a project that names a standard of C does not mean.
            is_c = str(source).endswith(".c") and any(map(C_STANDARD.match, command))
            if is_c:
                command = [word for word in command if not word.startswith("-std=") or C_STANDARD.match(word)]
            self.record(compiler, str(source), object_file, command, is_c)
        self.device_link = without_host_compiler(words("cuda_dlink_post_cflags"))

    def record(self, compiler: Any, source: str, object_file: str, command: list[str], is_c: bool) -> None:
        """`command` is without the source and the object."""
        self.catches_errors |= callers_catch_errors(self.paths.stage)
        language = "nvcc" if source.endswith(CUDA_ENDINGS) else "c" if is_c else "cxx"
        start = next((i for i, word in enumerate(command) if word.startswith("-")), len(command))  # after a launcher
        flags = without(command[start:], ["-c"])
        if language == "nvcc":
            flags = without_host_compiler(flags)
            declared = list(flags)
        else:
            flags, declared = split_off_pythons(flags, self.default_of(compiler, COMPILER_ROLES, command))
        folders = [self.paths.relative(folder) for folder in take_include_dirs(flags)]
        take_include_dirs(declared)
        declared = self.torch.without_additions(declared, "nvcc" if language == "nvcc" else "cxx")
        options = compile_options(folders, self.paths.flags(flags), self.paths.flags(declared))
        self.compiles[os.path.abspath(object_file)] = Compile(self.paths.relative(source), language, options)

    def link(self, compiler: Any, arguments: dict[str, Any], original: Any) -> Any:
        objects = [str(name) for name in arguments["objects"] if os.path.abspath(name) in self.compiles]
        if not objects:
            return original()
        words = self.link_command = []
        try:
            original()
        finally:
            self.link_command = None
            self.is_exact &= bool(words)  # else the project starts its programs in its own way
        at = words.index("-o")
        output = os.path.abspath(words[at + 1])
        start = next(i for i, word in enumerate(words) if word.startswith("-"))
        flags = [
            part
            for word in without(words[start:at] + words[at + 2 :], objects)
            for part in word.replace(NEW_DTAGS + ",", NEW_DTAGS + "\0-Wl,").split("\0")
            if part != "-shared"
        ]
        if any(is_within(os.path.abspath(word), os.path.abspath(self.command.build_temp)) for word in flags):
            self.is_exact = False
        self.libraries += unbuilt_link_inputs(flags, self.paths)
        flags, declared = split_off_pythons(flags, self.default_of(compiler, LINKER_ROLES, words))
        linking = {
            "device_link_flags": self.paths.flags(self.device_link),
            "link_flags": self.paths.link_flags(flags),
            "declared_link_flags": self.paths.link_flags([flag for flag in declared if flag != NEW_DTAGS]),
        }
        for extension in self.command.extensions:
            if os.path.abspath(self.command.get_ext_fullpath(extension.name)) == output:
                self.add_module(extension, [self.compiles[os.path.abspath(name)] for name in objects], linking)
                break
        else:
            self.is_exact = False
        self.compiles, self.device_link = {}, []
        self.placeholders.make(output, self.command.build_lib)
        return None

    def add_module(self, extension: Any, compiles: list[Compile], linking: dict[str, Any]) -> None:
        name = self.name_of(self.command, extension)
        torch = os.path.dirname(os.path.dirname(self.builder.__file__))
        is_plain = not any(is_within(folder, torch) for each in compiles for folder in each.options["include_dirs"])
        options = {}
        for language in ("c", "cxx", "nvcc"):
            alike = [each.options for each in compiles if each.language == language]
            if any(each != alike[0] for each in alike):  # a hook gives each source its own flags
                self.is_exact = False
            options[language] = alike[0] if alike else compile_options(compiles[0].options["include_dirs"])
            if alike and not is_plain and not self.torch.has_run:  # sources that are written for torch count on these
                macros = ["-DTORCH_API_INCLUDE_EXTENSION_H", "-DTORCH_EXTENSION_NAME=" + name.rpartition(".")[2]]
                options[language] = {**alike[0], "flags": macros + alike[0]["flags"]}
        compiled = dict.fromkeys(each.source for each in compiles)
        declared = [source for source in map(self.paths.relative, extension.sources) if source in compiled]
        file = self.command.get_ext_filename(name)
        self.modules[name] = {
            "name": name,
            "file": file,
            "in_place": in_place(file, self.command.distribution, self.paths),
            "sources": list(dict.fromkeys([*declared, *compiled])),
            "c_sources": [each.source for each in compiles if each.language == "c"],
            "arch_list": self.paths.own_arch_list(),
            "is_jit": False,
            "is_plain": is_plain,
            "is_optional": bool(extension.optional),
            **options,
            **linking,
        }
