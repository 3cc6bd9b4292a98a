"""The sitecustomize module of `cuext run` and `cuext debug`. For `run` it only waits for torch's builder.

Every Python that the command starts runs this, so it imports little and keeps to what old versions understand.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
BUILDER = "torch.utils.cpp_extension"


def with_scripts(module: str, work: object) -> None:
    """Call `work` with one of cuext's scripts and the settings beside this file, which say where those are."""
    import json

    with open(os.path.join(HERE, "hook.json"), encoding="utf-8") as file:
        settings = json.load(file)
    if not os.path.exists(settings["jit_command"][0]):  # cuext has gone since `cuext env`
        return
    sys.path.append(settings["scripts"])
    try:
        work(__import__(module), settings)  # type: ignore[operator]
    finally:
        sys.path.remove(settings["scripts"])


class Finder:
    """Finds the builder as Python would, and adapts it once it has run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        """Answer for the builder alone."""
        if name != BUILDER:
            return None
        import importlib.util

        sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, Finder)]
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                with_scripts("cuext_hook", lambda hook, settings: hook.adapt(module, settings))

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def run_hidden_module() -> None:
    """Run the sitecustomize that this one hides, such as a distribution's."""
    sys.path[:] = [entry for entry in sys.path if not os.path.exists(os.path.join(entry, "cuext-site"))]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, Finder())  # type: ignore[arg-type]
    if sys.version_info >= (3, 7) and os.path.isdir(os.environ.get("CUEXT_DEBUG_SESSION", "")):
        with_scripts("cuext_debug", lambda debug, _: debug.start(os.environ["CUEXT_DEBUG_SESSION"]))
    run_hidden_module()
