"""Learn what a script would have torch's JIT build, by standing in for the step that compiles."""

from __future__ import annotations

import ast
import functools
import importlib
import os
import sys
import types
from typing import Any

from cuext_absent import despite_absent_packages
from cuext_extensions import Paths
from cuext_helper import Finished
from cuext_jit_call import CODE_ENDINGS, calling_files, describe_load, original_sources
from cuext_package import wheel_name
from cuext_replace_jit import replace_jit

PACKAGE = "_cuext_project"


def load_calls(tree: ast.AST, aliases: set[str]) -> int:
    """Count the calls of the JIT, which the script knows under `aliases`."""

    def spelling(node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{spelling(node.value)}.{node.attr}"
        return node.id if isinstance(node, ast.Name) else ""

    called = [spelling(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return sum(name in aliases or name.endswith("cpp_extension.load") for name in called)


def jit_aliases(tree: ast.AST) -> set[str]:
    """Return the spellings of load() that the script's imports allow."""
    aliases = set()
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else []:
            if alias.name == "load" and "cpp_extension" in (getattr(node, "module", None) or ""):
                aliases.add(alias.asname or "load")
            elif alias.name.endswith("cpp_extension") and alias.asname:
                aliases.add(alias.asname + ".load")
    return aliases


def names_sources(function: ast.FunctionDef) -> bool:
    """Tell whether it may hand sources to a wrapper of load()."""
    for node in ast.walk(function):
        texts = [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
        if "sources" in texts or any(text.endswith(CODE_ENDINGS) for text in texts):
            return True
    return False


def needs_arguments(function: ast.FunctionDef) -> bool:
    """Tell whether a call without any would fail."""
    return len(function.args.args) > len(function.args.defaults)


def package_for(folder: str) -> str:
    """Make packages for a script's relative imports, without the needs of the real __init__.py files."""
    name = PACKAGE
    above = os.path.dirname(folder)
    if os.path.isfile(os.path.join(folder, "__init__.py")) or os.path.isfile(os.path.join(above, "__init__.py")):
        name = f"{package_for(above)}.{os.path.basename(folder).replace('.', '_')}"
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [folder]
    sys.path.append(folder)
    return name


def mock() -> Any:
    """Return what allows any use."""
    return importlib.import_module("unittest.mock").MagicMock()


def run_script(script: str, package: str, paths: Paths) -> list[dict[str, Any]]:
    """Run it until its last call of load(). If importing it makes none, call the functions that hold one."""
    path = os.path.join(paths.staged, script)
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    aliases = jit_aliases(tree)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    repeating = [node for node in ast.walk(tree) if isinstance(node, (ast.For, ast.comprehension))]
    wrappers = {node.name for node in functions if needs_arguments(node) and load_calls(node, aliases)}
    is_wrapped = bool(wrappers) or not load_calls(tree, aliases)
    is_counted = not is_wrapped and not any(load_calls(node, aliases) for node in repeating)
    extensions: list[dict[str, Any]] = []

    def record(arguments: dict[str, Any]) -> Any:
        if os.path.realpath(path) in calling_files():  # a script that this one imports has its own turn
            extensions.append(describe_load({**arguments, "sources": original_sources(arguments)}, paths))
            if is_counted and len(extensions) >= load_calls(tree, aliases):
                raise Finished
        # A wrapper may go on to import the name.
        return sys.modules.setdefault(arguments["name"], mock())

    replace_jit(sys.modules["torch.utils.cpp_extension"], record)
    module = types.ModuleType(f"{package}.{script[:-3]}")
    module.__file__, module.__package__ = path, package
    sys.modules[module.__name__] = module
    try:
        exec(compile(tree, path, "exec"), vars(module))
        for node in [] if extensions else functions:
            loads = load_calls(node, aliases | wrappers) or (is_wrapped and names_sources(node))
            if loads and not needs_arguments(node):
                getattr(module, node.name)()
    except Finished:
        pass
    except Exception:
        if not extensions:  # after that, the script has been working with a module that is not real
            raise

    def stand_in(name: str) -> Any:  # for what it has not got as far as, which another script may import
        if name.startswith("__"):
            raise AttributeError(name)
        return mock()

    vars(module)["__getattr__"] = stand_in
    return extensions


def read_scripts(scripts: list[str], paths: Paths, payload: str) -> dict[str, Any]:
    """Return the `name`, `stem` and `extensions` of a recipe, and write its metadata into `payload`."""
    os.environ["TORCH_EXTENSIONS_DIR"] = payload + ".jit"
    sys.modules["torch"].jit.script = lambda function, *_, **__: function  # it would look for the operators
    package = package_for(paths.staged)
    sys.path.append(os.path.dirname(paths.staged))
    loads = [despite_absent_packages(functools.partial(run_script, script, package, paths)) for script in scripts]
    extensions = {each["name"]: each for of_script in loads for each in of_script}
    if not extensions:
        return {}
    name = wheel_name(next(iter(extensions))).strip("_")
    os.makedirs(os.path.join(payload, f"{name}-0.dist-info"))
    with open(os.path.join(payload, f"{name}-0.dist-info", "METADATA"), "w", encoding="utf-8") as file:
        file.write(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0\n")
    return {"name": name, "stem": f"{name}-0", "extensions": list(extensions.values())}
