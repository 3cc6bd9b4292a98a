"""Part of an editable install: finds the packages whose folders do not follow from their names."""

import importlib.machinery
import importlib.util
import json
import os
import sys

with open(os.path.splitext(__file__)[0] + ".json", encoding="utf-8") as file:
    FOLDERS = json.load(file)


class Finder:
    """Answers for those packages alone. Python finds what lies in them."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> object:
        if name not in FOLDERS:
            return None
        script = os.path.join(FOLDERS[name], "__init__.py")
        if os.path.isfile(script):
            return importlib.util.spec_from_file_location(name, script)
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [FOLDERS[name]]
        return spec


sys.meta_path.append(Finder)  # type: ignore[arg-type]
