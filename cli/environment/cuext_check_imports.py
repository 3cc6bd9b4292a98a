"""Run the import statements of scripts, and nothing else of them."""

from __future__ import annotations

import ast
import importlib.machinery
import json
import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from cuext_helper import is_within, serve
from cuext_scan_imports import is_main_guard, names_in, with_main_function
from cuext_scopes import read_script
from cuext_stand_ins import stand_in_for

# All that a script may call while it works out which folders to add to sys.path.
PATH_FUNCTIONS = {"dirname", "abspath", "realpath", "join", "normpath", "split", "getcwd", "Path", "resolve", "str"}
PATH_FUNCTIONS |= {"absolute", "append", "insert", "extend", "setdefault", "get", "expanduser"}
NETWORK_ERRORS = {"URLError", "gaierror", "ConnectionError", "MaxRetryError", "ConnectError", "OfflineModeIsEnabled"}
GPU_WORDS = re.compile(
    r"cuda\.(is_available|get_device|current_device|device_count)|libcuda\.so|NVIDIA driver|No CUDA GPU"
    r"|NVML|libnvidia-ml|CUDA_ERROR_NO_DEVICE|cudaError(NoDevice|InsufficientDriver)|CUDA (driver|is not available)"
)


def only_computes_paths(node: ast.AST) -> bool:
    """Tell whether a statement calls nothing but what finds folders."""
    calls = [each.func for each in ast.walk(node) if isinstance(each, ast.Call)]
    return all((getattr(each, "id", None) or getattr(each, "attr", "")) in PATH_FUNCTIONS for each in calls)


def is_setting(node: ast.AST) -> bool:
    """Tell whether a statement is of those that prepare imports: paths, variables, and the names that they use."""
    is_simple = isinstance(node, (ast.Assign, ast.AugAssign, ast.Expr))
    is_path_test = isinstance(node, ast.If) and {"sys", "path"} <= names_in(node.test)
    return (is_simple or is_path_test) and only_computes_paths(node)


def only_imports(node: ast.AST) -> bool:
    """Tell whether this is an import, or a `try` around imports with no more than a message or a flag for failure."""
    if not isinstance(node, ast.Try):
        return isinstance(node, (ast.Import, ast.ImportFrom))
    calls = [each.func for each in ast.walk(node) if isinstance(each, ast.Call)]
    return all(getattr(each, "id", "") == "print" for each in calls) and any(only_imports(each) for each in node.body)


def statements_to_run(body: list[Any]) -> Iterator[Any]:
    """Yield them in order."""
    for node in body:
        if is_main_guard(node):
            yield from statements_to_run(node.body)
        elif only_imports(node) or is_setting(node):
            yield node


def lacking_name(error: BaseException) -> tuple[str, str]:
    """Return the module that lacks something, and the name of that; or a module that is absent, and ""."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        parent, _, child = error.name.rpartition(".")
        return (parent, child) if parent else (child, "")
    found = re.search(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'", str(error))
    found = found or re.search(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'", str(error))
    if found:
        return found["module"], found["name"]
    found = re.search(r"`np\.(\w+)` was removed", str(error))
    return ("numpy", found[1]) if found else ("", "")


def describe(error: BaseException, script: str, line: int) -> dict[str, Any]:
    """Return the fields of cuext::ImportFailure. Of a chain of errors, the one that names what lacks is the cause."""
    chain = [error]
    while len(chain) < 10 and (chain[-1].__cause__ or chain[-1].__context__):
        chain.append(chain[-1].__cause__ or chain[-1].__context__ or error)
    cause = next((each for each in chain if lacking_name(each)[0]), error)
    frames = [frame for each in chain[: chain.index(cause) + 1] for frame in traceback.extract_tb(each.__traceback__)]
    frames = [frame for frame in frames if os.path.isfile(frame.filename) and frame.filename != __file__]
    last = frames[-1] if frames else traceback.FrameSummary(script, line, "")
    end = last.lineno or 0
    context = "".join(linecache.getlines(last.filename)[max(end - 4, 0) : end])
    module, name = lacking_name(cause)
    scripted = re.findall(r'File "([^"]+)", line (\d+)', str(cause))  # TorchScript's own traceback, the innermost first
    frames += [traceback.FrameSummary(file, int(number), "") for file, number in scripted[::-1] if os.path.isfile(file)]
    return {
        "script": script,
        "message": f"{type(cause).__name__}: {str(cause).strip()}"[:2000],
        "module": module,
        "name": name,
        "module_file": getattr(sys.modules.get(module), "__file__", None) or "",
        "frames": [{"file": frame.filename, "line": frame.lineno} for frame in frames],
        "binary": (cause.name or "") if isinstance(cause, ImportError) and cause.path else "",
        "wants_network": any(type(each).__name__ in NETWORK_ERRORS for each in chain),
        "wants_gpu": not module and bool(GPU_WORDS.search(f"{cause}\n{context}")),
    }


def check(script: str, package: str) -> Iterator[dict[str, Any]]:
    """Yield each failure. A failed import does not stop the next."""
    try:
        body = ast.parse(read_script(script), script).body
    except (SyntaxError, ValueError) as error:
        yield describe(error, script, getattr(error, "lineno", 0) or 0)
        return
    sys.argv = [script]
    scope = {"__name__": "__cuext_check__", "__file__": script, "__package__": package or None}
    for node in statements_to_run(with_main_function(body)):
        print(f"\ncuext imports {json.dumps([script, node.lineno])}")  # in case this ends the process
        try:
            exec(compile(ast.Module(body=[node], type_ignores=[]), script, "exec"), scope)
        except (Exception, SystemExit) as error:
            if only_imports(node):
                yield describe(error, script, node.lineno)


def answer(request: dict[str, Any]) -> list[dict[str, Any]]:
    """Check scripts of one folder, which are started from the repository's top. No bytecode is written there."""
    loader: Any = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def write_elsewhere(self: Any, path: str, *rest: Any, **keywords: Any) -> None:
        if not is_within(path, request["root"]) or is_within(path, sys.prefix):
            write(self, path, *rest, **keywords)

    loader.set_data = write_elsewhere
    os.chdir(request["root"])
    start = request["root"] if request["are_modules"] else os.path.dirname(request["scripts"][0])
    sys.path.insert(0, start)
    stand_in_for(request["stand_ins"])
    failures: list[dict[str, Any]] = []
    for script in request["scripts"]:
        failures += check(script, os.path.dirname(os.path.relpath(script, start)).replace(os.sep, "."))
    return failures


if __name__ == "__main__":
    serve(answer)
