"""A build backend whose wheel holds only the METADATA beside it. uv takes that for torch as a build requirement."""

from __future__ import annotations

import email
import os
import zipfile
from typing import Any


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    """Return the wheel's name."""
    with open("METADATA", encoding="utf-8") as file:
        text = file.read()
    stem = "{Name}-{Version}".format_map(email.message_from_string(text))
    files = {"METADATA": text, "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    files["RECORD"] = "".join(f"{stem}.dist-info/{name},,\n" for name in [*files, "RECORD"])
    with zipfile.ZipFile(os.path.join(wheel_directory, f"{stem}-py3-none-any.whl"), "w") as wheel:
        for name, content in files.items():
            wheel.writestr(f"{stem}.dist-info/{name}", content)
    return f"{stem}-py3-none-any.whl"
