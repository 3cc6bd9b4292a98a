"""Load the system libraries that `cuext setup` has fetched, before the packages that need them.

`pip uninstall cuext-libraries` removes this.
"""

import os
import sys


def load(path: str) -> None:
    """Load it, after what it needs from its own folder. If that fails, the package's import says what lacks."""
    import ctypes

    tried = set()
    while True:
        try:
            ctypes.CDLL(path)
            return
        except OSError as error:
            needed = os.path.join(os.path.dirname(path), str(error).partition(":")[0])
            if needed == path or needed in tried or not os.path.isfile(needed):
                return
            tried.add(needed)
            load(needed)


class Finder:
    """Finds nothing, and only sees which package is next."""

    def __init__(self) -> None:
        import json

        with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
            self.libraries = json.load(file)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Load that package's libraries."""
        for library in self.libraries.pop(name, []):
            load(library)


sys.meta_path.insert(0, Finder())
