"""Have cuext build what torch's load() asks for. `cuext setup` installs this; `pip uninstall cuext-jit` removes it.

Every Python of the environment imports this, so it only waits for torch's builder.
"""

import os
import sys

BUILDER = "torch.utils.cpp_extension"


def hand_over(builder: object, name: object) -> None:
    """Put the hook of `cuext run` into the builder. Without cuext or a pairing, torch builds as it always does."""
    import json
    import subprocess

    with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
        command = json.load(file)
    if not os.path.exists(command[0]):
        return
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout or "{}")
    if "environment" not in report:
        return
    site = report["environment"]["PYTHONPATH"].split(os.pathsep)[0]
    with open(os.path.join(site, "hook.json"), encoding="utf-8") as file:
        settings = json.load(file)
    sys.path.append(settings["scripts"])
    try:
        jit = __import__("cuext_hook").Jit(builder, settings)
        jit.default_folders.add(vars(builder)["_get_build_directory"](name, False))  # asked for before it was there
    finally:
        sys.path.remove(settings["scripts"])


def wait_for_first_build(builder: object) -> None:
    """Many packages import the builder and build nothing, so the pairing is chosen only when one does."""
    import functools

    names = vars(builder)
    original = names["_jit_compile"]

    @functools.wraps(original)
    def first_build(*arguments: object, **keywords: object) -> object:
        if names["_jit_compile"] is not first_build:  # another hook has come since, and passes this call by
            return original(*arguments, **keywords)
        names["_jit_compile"] = original
        hand_over(builder, arguments[0] if arguments else keywords["name"])
        return names["_jit_compile"](*arguments, **keywords)

    names["_jit_compile"] = first_build


class Finder:
    """Lets the other finders find the builder, and follows its run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        """Answer for the builder alone."""
        if name != BUILDER:
            return None
        import importlib.util

        sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, Finder)]
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_wait(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                if hasattr(module, "_jit_compile"):
                    wait_for_first_build(module)

            spec.loader.exec_module = execute_and_wait  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, Finder())  # type: ignore[arg-type]
