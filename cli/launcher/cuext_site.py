"""The sitecustomize module of `cuext run` and `cuext debug`. For `run` it waits for torch's builder and for pip.

Every Python that the command starts runs this, so it imports little and keeps to what old versions understand.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
# For each module to adapt: one of cuext's scripts, and what to do with that, the module and the settings.
ADAPTERS = {
    "torch.utils.cpp_extension": ("cuext_hook", lambda script, module, settings: script.adapt(module, settings)),
    "pip._internal.build_env": ("cuext_isolation", lambda script, module, _: script.fetch_no_torch(module)),
    "pip._internal.utils.subprocess": (
        "cuext_isolation",
        lambda script, module, _: script.lend_to_backends(module, HERE),
    ),
}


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
    """Finds a module as Python would, and adapts it once it has run."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        """Answer once for each of ADAPTERS."""
        if name not in ADAPTERS:
            return None
        import importlib.util

        script, adapt = ADAPTERS.pop(name)
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.loader is not None and hasattr(spec.loader, "path"):  # not a zip's shared one
            execute = spec.loader.exec_module

            def execute_and_adapt(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                with_scripts(script, lambda loaded, settings: adapt(loaded, module, settings))  # type: ignore[no-untyped-call]

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def borrow_torch() -> None:
    """Serve a build that pip or uv has isolated. uv makes the environments of those in its cache's builds-v0."""
    if os.environ.get("CUEXT_BORROWED_PATH"):
        with_scripts("cuext_isolation", lambda isolation, _: isolation.borrow())
    elif os.path.basename(os.path.dirname(sys.prefix)).startswith("builds-v"):
        with_scripts("cuext_isolation", lambda isolation, settings: isolation.borrow_under_uv(settings))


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
    if sys.version_info >= (3, 7):  # noqa: UP036
        sys.meta_path.insert(0, Finder())  # type: ignore[arg-type]
        borrow_torch()
    if sys.version_info >= (3, 7) and os.path.isdir(os.environ.get("CUEXT_DEBUG_SESSION", "")):
        with_scripts("cuext_debug", lambda debug, _: debug.start(os.environ["CUEXT_DEBUG_SESSION"]))
    run_hidden_module()
