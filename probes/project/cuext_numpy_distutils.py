"""Stand in for the look-ups of numpy.distutils, which no NumPy has from Python 3.12 on and new setuptools break."""

from __future__ import annotations

import glob
import importlib
import importlib.machinery
import os
import sys
import sysconfig
from typing import Any

NAME = "numpy.distutils"
# The libraries that can serve each of its names, the best first.
LIBRARIES = {
    "blas_opt": ("mkl_rt", "openblas", "blas"),
    "lapack_opt": ("mkl_rt", "openblas", "lapack"),
    "mkl": ("mkl_rt",),
    "blas_mkl": ("mkl_rt",),
    "lapack_mkl": ("mkl_rt",),
    "atlas": ("tatlas", "satlas"),
}


def info_from(name: str, more_folders: list[str]) -> dict[str, Any]:
    """Look in LIBRARY_PATH, which has any library that cuext has fetched for the project, and then in those."""
    folders = [*os.environ.get("LIBRARY_PATH", "").split(os.pathsep), *more_folders]
    for library in LIBRARIES.get(name, (name,)):
        for folder in filter(None, folders):
            if any(glob.glob(os.path.join(glob.escape(folder), f"lib{library}.{ending}")) for ending in ("so", "a")):
                return {"libraries": [library], "library_dirs": [folder], "language": "c"}
    for library in LIBRARIES.get(name, (name,)):  # in a linker's words, which cuext reads if setup.py then fails
        print(f"{NAME}: cannot find -l{library}", file=sys.stderr)
    return {}


def get_info(name: str, notfound_action: int = 0) -> dict[str, Any]:
    """Return the arguments with which an Extension links that library; none if it is not installed."""
    parts = ("local/lib", "lib64", "lib", f"lib/{sysconfig.get_config_var('MULTIARCH')}")
    info = info_from(name, [os.path.join(sys.prefix, "lib"), *(f"/usr/{part}" for part in parts)])
    if not info and notfound_action == 2:
        raise LookupError(f"the library {name} is not installed")
    return info


def get_numpy_include_dirs() -> list[str]:
    """Return the folder of NumPy's headers."""
    return [importlib.import_module("numpy").get_include()]


class NumpyDistutils:
    """The finder and loader of the stand-ins."""

    CONTENTS: dict[str, list[Any]] = {  # noqa: RUF012
        NAME: [],
        f"{NAME}.system_info": [get_info],
        f"{NAME}.misc_util": [get_numpy_include_dirs],
    }

    def find_spec(self, name: str, *_: Any) -> Any:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, is_package=name == NAME) if name in self.CONTENTS else None

    def create_module(self, spec: Any) -> None:
        """Python makes it."""

    def exec_module(self, module: Any) -> None:
        vars(module).update({function.__name__: function for function in self.CONTENTS[module.__name__]})


class WiderSearch:
    """A finder that has the real get_info() look in LIBRARY_PATH too."""

    def find_spec(self, name: str, path: Any = None, *_: Any) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == f"{NAME}.system_info" else None
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_widen(module: Any) -> None:
            execute(module)
            real = module.get_info

            def get_info(name: str, notfound_action: int = 0) -> Any:
                return real(name) or info_from(name.lower(), []) or real(name, notfound_action)

            module.get_info = get_info

        spec.loader.exec_module = execute_and_widen
        return spec


def stand_in_for_numpy_distutils() -> None:
    """Serve where the real one is missing, or would import a part of distutils that setuptools 74 has dropped."""
    has_dropped_it = int(sys.modules["setuptools"].__version__.partition(".")[0]) >= 74
    finders: Any = sys.meta_path
    finders.insert(0, WiderSearch())
    finders.insert(0 if has_dropped_it else len(finders), NumpyDistutils())
