"""Empty packages in the place of those that need a GPU to be imported, so that the imports after them are tried."""

from __future__ import annotations

import importlib.machinery
import sys
import types
from typing import Any


class Anything(type):
    """A class that has every attribute, and so serves as a base class, a function or an annotation."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Anything(name, (), {})


class StandIns:
    """A finder and loader for those packages and all in them."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        is_ours = name.partition(".")[0] in self.names
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        """Take the usual one."""

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: getattr(Anything("module", (), {}), name)


def stand_in_for(names: list[str]) -> None:
    """From now on."""
    sys.meta_path.insert(0, StandIns(names))
