"""Record what setup.py depends on, so that its recipe can be reused until one of those things changes."""

from __future__ import annotations

import hashlib
import importlib.machinery
import os
import posix
import re
import stat
import sys
import sysconfig
from typing import Any, Callable, Iterator

from cuext_folder_name import may_use_folder_name
from cuext_helper import is_within
from cuext_script_names import ScriptNames

# After these audit events, code runs whose inputs can't be seen.
UNSEEN_WORK = (
    *("subprocess.", "_posixsubprocess.", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork"),
    *("socket.connect", "socket.gethost", "socket.getaddrinfo", "ctypes.call", "sqlite3."),
)
C_FUNCTIONS_THAT_ONLY_ACT = ("puts", "printf", "write", "fflush", "mkdir", "sleep")
PROBES = ("stat", "lstat", "access", "readlink")
EVERY_VARIABLE = "="  # Dependencies::kEveryVariable
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_leftover(path: str) -> bool:
    """Tell whether Python or setuptools made it on the way."""
    return any(part == "__pycache__" or part.endswith(".egg-info") for part in path.split(os.sep))


def mode_of(path: str) -> int:
    """Return 0 for what does not exist."""
    try:
        return posix.stat(path).st_mode
    except OSError:
        return 0


def kind_of(path: str, with_target: bool) -> str:
    """As cuext::kind_of."""
    mode = mode_of(path)
    if stat.S_ISREG(mode):
        kind = "program" if posix.access(path, os.X_OK) else "file"
    else:
        kind = "folder" if stat.S_ISDIR(mode) else "other" if mode else "none"
    try:
        target = posix.readlink(path)
    except OSError:
        return kind
    return f"{kind} link {target}" if with_target else f"{kind} link"


def listing_hash(folder: str) -> str:
    """As cuext::listing_hash."""
    try:
        with posix.scandir(folder) as entries:
            names = [each.name + "/" * each.is_dir() for each in entries if not is_leftover(each.name)]
    except OSError:
        return ""
    return hashlib.sha256(b"\n".join(sorted(map(os.fsencode, names)))).hexdigest()


def template_being_filled() -> str | None:
    """Return the text that distutils is putting variables into, if it is. It copies them all, for those named there."""
    frame: Any = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__name__") in (
        __name__,
        "os",
        "collections.abc",
        "_collections_abc",
    ):
        frame = frame.f_back
    if frame is None or frame.f_code.co_name != "subst_vars":
        return None
    template = frame.f_locals.get(frame.f_code.co_varnames[0])
    is_of_distutils = frame.f_globals.get("__name__", "").endswith("distutils.util")
    return template if is_of_distutils and isinstance(template, str) else None


class WatchedVariables(dict):  # type: ignore[type-arg]
    """Takes the place of the dict behind os.environ, os.environb and posix.environ."""

    note: Callable[[str], None]

    def __getitem__(self, name: bytes) -> Any:
        self.note(os.fsdecode(name))
        return super().__getitem__(name)

    def __contains__(self, name: Any) -> bool:
        self.note(os.fsdecode(name))
        return super().__contains__(name)

    def get(self, name: bytes, default: Any = None) -> Any:
        self.note(os.fsdecode(name))
        return super().get(name, default)

    def __iter__(self) -> Iterator[bytes]:
        self.note(EVERY_VARIABLE)
        return super().__iter__()

    def __len__(self) -> int:
        self.note(EVERY_VARIABLE)
        return super().__len__()

    def __getattribute__(self, name: str) -> Any:
        if name in ("keys", "values", "items", "copy", "pop", "setdefault"):
            self.note(EVERY_VARIABLE)
        return super().__getattribute__(name)


class Watch:
    """From construction on, notes the files, folders, variables and modules that are read or asked about."""

    def __init__(self, project: str, stage: str, scripts: list[str]) -> None:
        self.scripts = scripts  # that are run, and so are not among the imported modules
        self.project = project
        self.stage = stage
        self.opened: set[str] = set()
        self.opened_by_project: set[str] = set()
        self.written: set[str] = set()
        self.kinds: dict[str, str] = {}
        self.listings: dict[str, str] = {}
        self.variables: set[str] = set()
        self.variables_of_project: set[str] = set()
        self.imports: set[str] = set()
        self.executed: list[Any] = []  # the texts that the project's code has given to exec()
        self.earlier_modules = set(sys.modules)
        self.package_folders = {entry for entry in sys.path if os.path.isabs(entry) and not is_within(entry, stage)}
        self.is_busy = False  # with a look of its own
        self.complete = hasattr(sys, "addaudithook")  # from Python 3.8
        if self.complete:
            sys.addaudithook(self.audit)
        self.watch_variables()
        for name in PROBES:
            self.watch_probe(name)
        sys.meta_path.insert(0, self)

    def watch_variables(self) -> None:
        """Every way to read a variable from Python ends at one dict."""
        variables = WatchedVariables(vars(os.environ)["_data"])
        variables.note = self.note_variable
        vars(os.environ)["_data"] = vars(os.environb)["_data"] = vars(posix)["environ"] = variables

    def watch_probe(self, name: str) -> None:
        """These functions of `os` raise no audit event."""
        original = getattr(os, name)

        def probe(path: Any, *arguments: Any, **keywords: Any) -> Any:
            if not isinstance(path, int):
                self.note_probe(self.located(path, keywords.get("dir_fd")))
            return original(path, *arguments, **keywords)

        setattr(os, name, probe)
        for support in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if original in support:
                support.add(probe)
        for module, owner in (("pathlib", "_NormalAccessor"), ("glob", "_StringGlobber")):  # these kept the original
            kept = getattr(sys.modules.get(module), owner, None)
            if hasattr(kept, name):
                setattr(kept, name, staticmethod(probe))

    def located(self, path: Any, folder: int | None = None) -> str:
        """Return an absolute path. `..` stays, as it may follow a link."""
        if isinstance(path, int):
            return posix.readlink(f"/proc/self/fd/{path}")
        base = posix.getcwd() if folder is None else self.located(folder)
        steps = os.path.join(base, os.fsdecode(path)).split(os.sep)
        return os.sep + os.sep.join(step for step in steps if step not in ("", "."))

    def name_of(self, path: str) -> str | None:
        """Return the path as the record has it, which is from the project if it is staged; None if it is no input."""
        if is_within(path, self.project):
            name = path[len(self.project) + 1 :] or "."
        elif is_within(path, self.stage):
            name = os.path.relpath(path, self.project)
        elif is_within(path, os.path.dirname(self.stage)) or path == os.devnull or "\0" in path:
            return None
        else:
            name = path
        # Installing the result must not make its own recipe stale, so setuptools' scan of packages does not count.
        if path in self.package_folders or ".dist-info" in name:
            return name if self.project_asks() else None
        return None if is_leftover(name) else name

    def project_asks(self) -> bool:
        """Tell whether the project's own code is calling, perhaps through the standard library."""
        frame: Any = sys._getframe(1)
        while frame is not None:
            file = frame.f_code.co_filename
            if is_within(os.path.join(self.project, file), self.stage) and not file.startswith("<"):
                return True
            is_standard = is_within(file, STANDARD_LIBRARY) and "-packages" not in file
            if "importlib._bootstrap" in file or not (is_standard or file == __file__ or file.startswith("<frozen")):
                return False
            frame = frame.f_back
        return False

    def note_variable(self, name: str) -> None:
        """Receive a read of the environment."""
        template = template_being_filled()
        names = [name] if template is None else re.findall(r"[${](\w+)", template)
        self.variables.update(names)
        if self.project_asks():
            self.variables_of_project.update(names)

    def note_probe(self, path: str) -> None:
        """Keep the first answer, which is what a fresh stage would give."""
        name = self.name_of(path)
        if name is not None and name not in self.kinds:
            self.kinds[name] = kind_of(path, os.path.isabs(name))

    def note_listing(self, path: str) -> None:
        """Likewise."""
        name = self.name_of(path)
        if name is not None and name not in self.listings:
            self.listings[name] = listing_hash(path)

    def note_open(self, path: str, flags: int) -> None:
        """Receive the opening of a file."""
        name = self.name_of(path)
        if name is None:
            return
        if flags & os.O_ACCMODE == os.O_WRONLY or flags & os.O_TRUNC:
            self.written.add(name)
        elif name.startswith(("/proc/", "/sys/", "/dev/")):  # these change without a trace
            self.complete = False
        else:
            self.opened.add(name)
            if self.project_asks():
                self.opened_by_project.add(name)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Receive one of Python's audit events."""
        if event.startswith(UNSEEN_WORK):
            self.complete = False
        elif event.startswith("ctypes.dl"):  # whether a library loads is an answer too
            self.complete = self.complete and arguments[-1] in (None, *C_FUNCTIONS_THAT_ONLY_ACT)
        elif event == "compile":
            caller = sys._getframe(1).f_code.co_filename
            if self.project_asks() and not is_within(caller, STANDARD_LIBRARY):
                self.executed.append(arguments[0])
        elif event == "open" and not isinstance(arguments[0], int):
            self.note_open(self.located(arguments[0]), arguments[2])
        elif event in ("os.listdir", "os.scandir") and not self.is_busy:
            self.is_busy = True
            try:
                self.note_listing(self.located("." if arguments[0] is None else arguments[0]))
            finally:
                self.is_busy = False

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> None:
        """As the first of Python's finders, note where a module is looked for, and leave finding it to the others."""
        if path is None:
            self.imports.add(name)
        for folder in sys.path if path is None else path:
            if isinstance(folder, str) and folder not in self.package_folders:
                for ending in ("", ".py"):
                    self.note_probe(self.located(os.path.join(folder, name.rpartition(".")[2] + ending)))

    def module_files(self, names: set[str]) -> set[str]:
        """Return the files of these modules, which were not opened if their bytecode was current."""
        files = (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names)
        return {os.path.normpath(file) for file in files if isinstance(file, str) and os.path.isabs(file)}

    def is_idle_cython(self, binary: str) -> bool:
        """Tell whether it is part of a Cython with nothing to translate. setuptools loads one for every extension."""
        package = os.path.dirname(getattr(sys.modules.get("Cython"), "__file__", None) or "")
        if not package or not is_within(binary, package):
            return False
        return not any(name.endswith((".pyx", ".pxd")) and not is_within(name, package) for name in self.opened)

    def uses_folder_name(self, scripts: set[str], declared: str, real: str) -> bool:
        """Tell whether the same files in a folder of another name might declare something else."""
        # Resolving a path asks about each folder above it.
        asked = [*self.opened, *self.listings, *(name for name in self.kinds if name.strip("./"))]
        if any(is_within(name, real) if os.path.isabs(name) else ".." in name.split(os.sep) for name in asked):
            return True
        if ".." in declared or not self.variables_of_project.isdisjoint({"PWD", EVERY_VARIABLE}):
            return True
        texts = list(self.executed)
        try:
            for script in scripts:
                with open(script, "rb") as file:
                    texts.append(file.read())
        except OSError:
            return True
        given = [*texts, *sys.argv, *(os.environ.get(name, "") for name in list(self.variables_of_project))]
        if any(not isinstance(text, (str, bytes)) or os.fsencode(real) in os.fsencode(text) for text in given):
            return True
        modules = {name for script in scripts for name in script[len(self.project) : -len(".py")].split(os.sep)}
        return may_use_folder_name(texts, modules)

    def report(self, declared: str, real: str) -> dict[str, Any]:
        """Return the fields of cuext::SetupInputs. `declared` spells the extensions; `real` is the user's folder."""
        modules = self.module_files(set(sys.modules) - self.earlier_modules)
        scripts = {file for file in modules if is_within(file, self.stage)}
        scripts.update(os.path.join(self.project, script) for script in self.scripts)
        binaries = (file for file in modules if file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)))
        runs_unseen_code = any("lib-dynload" not in file and not self.is_idle_cython(file) for file in binaries)
        opened = self.opened | {name for name in map(self.name_of, modules) if name is not None}
        report = {
            "files": sorted({os.path.normpath(name) for name in opened if not os.path.isabs(name)}),
            "outside": sorted(name for name in opened if os.path.isabs(name)),
            "outside_written": sorted(name for name in self.written if os.path.isabs(name)),
            "settings": sorted({os.path.normpath(name) for name in self.opened_by_project if not os.path.isabs(name)}),
            "scripts": sorted(os.path.relpath(file, self.project) for file in scripts),
            "kinds": dict(self.kinds),
            "listings": dict(self.listings),
            "variables": sorted(self.variables),
            "imports": sorted(self.imports),
        }
        is_complete, switches = self.complete and not runs_unseen_code, set(self.variables_of_project)
        uses_name = not is_complete or self.uses_folder_name(scripts, declared, real)
        names = ScriptNames(scripts)
        if EVERY_VARIABLE in switches:  # then it has read them all, and its text says which it wanted
            switches = {name for name in os.environ if names.spells(name)}
        is_complete = is_complete and not names.asks_unrecorded()
        return {**report, "complete": is_complete, "switches": sorted(switches), "uses_folder_name": uses_name}
