"""Under `cuext debug`, import the builds with line information, and keep on disk which call of theirs is under way.

A record is written before each call and removed after it, since a program may exit from inside one that fails.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
import threading
import types
from typing import Any, Callable

HERE = os.path.dirname(os.path.abspath(__file__))
MOST_FRAMES = 40
# The driver's codes for a context that a kernel has wrecked.
FAULTS = {700, 702, 710, 714, 715, 716, 717, 718, 719}


class Driver:
    """The CUDA driver itself, which serves extensions that use no torch too."""

    def __init__(self) -> None:
        try:
            self.library: Any = ctypes.CDLL("libcuda.so.1")
        except OSError:
            self.library = None

    def fault(self) -> str:
        """Wait for this thread's GPU, and return what has gone wrong there; "" for nothing."""
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if self.library is None or (cuda and cuda.is_initialized() and self.is_capturing(cuda)):
            return ""
        code = self.library.cuCtxSynchronize()
        if code not in FAULTS:
            return ""
        text = ctypes.c_char_p()
        self.library.cuGetErrorString(code, ctypes.byref(text))
        return (text.value or b"error %d" % code).decode()

    @staticmethod
    def is_capturing(cuda: Any) -> bool:
        """Waiting would spoil a graph that is being captured."""
        try:
            return bool(cuda.is_current_stream_capturing())
        except (AttributeError, RuntimeError):
            return False


def describe_tensors(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the name, the type and the address of each tensor in a call."""
    kind = getattr(sys.modules.get("torch"), "Tensor", ())
    tensors = []
    for name, value in [*enumerate(arguments, 1), *keywords.items()]:
        if not isinstance(value, kind):
            continue
        try:
            text = f"{str(value.dtype).split('.')[-1]}{list(value.shape)}"
            text += "" if value.is_cuda else f" on {value.device}"
            text += "" if value.is_contiguous() else ", not contiguous"
            tensors.append({"name": str(name), "text": text, "address": value.data_ptr() if value.is_cuda else 0})
        except RuntimeError:  # sparse, nested and fake tensors have no one address
            continue
    return tensors


def python_stack() -> list[dict[str, Any]]:
    """Return this thread's frames, innermost first."""
    frames: list[dict[str, Any]] = []
    frame: Any = sys._getframe()
    while frame and len(frames) < MOST_FRAMES:
        code = frame.f_code
        if os.path.dirname(code.co_filename) != HERE:
            file = code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)
            frames.append({"function": code.co_name, "file": file, "line": frame.f_lineno or 0})
        frame = frame.f_back
    return frames


class Session:
    """Finds the project's modules ahead of any other copy, and watches their functions."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        with open(os.path.join(folder, "session.json"), encoding="utf-8") as file:
            self.settings = json.load(file)
        self.driver = Driver()
        self.has_failed = False

    def save(self, path: str, record: dict[str, Any]) -> None:
        try:
            with open(path, "w", encoding="utf-8") as file:
                json.dump(record, file)
        except OSError:  # this process has outlived cuext
            self.has_failed = True

    def watched(self, function: Callable[..., Any], name: str, project: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self.has_failed or self.driver.fault():  # not this call's doing
                return function(*arguments, **keywords)
            # A call back into Python may come here again, so the frame is part of the name.
            path = os.path.join(self.folder, f"call.{os.getpid()}.{threading.get_ident()}.{id(sys._getframe())}")
            tensors = describe_tensors(arguments, keywords)
            record = {"name": name, "project": project, "tensors": tensors, "stack": python_stack(), "error": ""}
            self.save(path, record)
            try:
                return function(*arguments, **keywords)
            finally:
                error = "" if self.has_failed else self.driver.fault()
                if error:
                    self.has_failed = True
                    self.save(path, {**record, "error": error})
                elif os.path.exists(path):
                    os.remove(path)

        return call

    def watch(self, owner: Any, name: str, project: str) -> None:
        """Wrap the native functions of a module, of its submodules and of its classes."""
        for key, value in list(vars(owner).items()):
            if isinstance(owner, type):
                is_special = key.startswith("_") and key not in ("__init__", "__call__")
                if type(value).__name__ == "instancemethod" and not is_special and not hasattr(owner, "__members__"):
                    setattr(owner, key, self.watched(getattr(owner, key), f"{name}.{key}", project))
            elif isinstance(value, types.BuiltinFunctionType):
                wrapper = self.watched(value, f"{name}.{key}", project)
                wrapper.__module__, wrapper.__qualname__ = owner.__name__, key  # by which pickle finds it
                setattr(owner, key, wrapper)
            elif (isinstance(value, type) and value.__module__ == owner.__name__) or (
                isinstance(value, types.ModuleType) and value.__name__ == f"{owner.__name__}.{key}"
            ):
                self.watch(value, f"{name}.{key}", project)

    def adopt(self, module: Any, name: str, project: str) -> None:
        """Note that a module has been loaded, and watch it. An operator library has only a path."""
        self.save(os.path.join(self.folder, f"loaded.{os.getpid()}.{name}"), {"name": name, "project": project})
        if isinstance(module, types.ModuleType):
            self.watch(module, name, project)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Answer for the binaries, and for installed copies of their packages, which may be older."""
        if name in self.settings["modules"]:
            return self.spec_of_binary(name, **self.settings["modules"][name])
        if name not in self.settings["packages"]:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        found = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if found and not {"site-packages", "dist-packages"} & set((found.origin or "").split(os.sep)):
            return found
        return importlib.machinery.PathFinder.find_spec(name, [self.settings["packages"][name]]) or found

    def spec_of_binary(self, name: str, file: str, project: str) -> Any:
        session = self

        class Loader(importlib.machinery.ExtensionFileLoader):
            def exec_module(self, module: types.ModuleType) -> None:
                super().exec_module(module)
                session.adopt(module, name, project)

        return importlib.util.spec_from_file_location(name, file, loader=Loader(name, file))

    def note_libraries(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An audit hook, for the binaries that torch.ops.load_library() opens by their path."""
        if event == "ctypes.dlopen":
            for name, module in self.settings["modules"].items():
                if os.path.realpath(str(arguments[0])) == os.path.realpath(module["file"]):
                    self.adopt(None, name, module["project"])


def start(folder: str) -> None:
    """Take effect in this process, if its Python is the one that the modules are for."""
    session = Session(folder)
    if session.settings["python"] != "{}.{}".format(*sys.version_info):
        return
    sys.meta_path.insert(0, session)
    sys.path.extend(session.settings["roots"])  # for the metadata of what is not installed
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(session.note_libraries)


def adopt(module: Any, name: str, project: str) -> None:
    """Watch a module that the JIT has built."""
    for finder in sys.meta_path:
        if isinstance(finder, Session):
            finder.adopt(module, name, project)
