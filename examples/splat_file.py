"""Reads the .ply files in which 3D Gaussian Splatting saves a trained scene."""

from __future__ import annotations

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
# PLY's sized names, such as float32, are NumPy's too.
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_MAX_HEADER_LINES = 10_000


def _read_header(file: BinaryIO) -> tuple[str, int, np.dtype[Any]]:
    """Return the format, the number of vertices and their type."""
    if file.readline(16).strip() != b"ply":
        raise ValueError("it is not a PLY file")
    form, count, element, fields = "", None, "", []
    for _ in range(_MAX_HEADER_LINES):
        words = file.readline(4096).decode(errors="replace").split()
        if words == ["end_header"]:
            if form not in _ORDERS or count is None:
                raise ValueError("its header has no known format, or no vertices")
            try:
                return form, count, np.dtype(fields).newbyteorder(_ORDERS[form])  # type: ignore[arg-type, unused-ignore]
            except TypeError as error:
                raise ValueError(f"its vertices have an unknown type: {error}") from None
        if len(words) < 3:
            continue
        if words[0] == "format":
            form = words[1]
        elif words[0] == "element":
            element = words[1]
            if element == "vertex":
                count = int(words[2])
            elif count is None:
                raise ValueError(f"it has the element {element} before its vertices, as a compressed scene does")
        elif words[0] == "property" and element == "vertex":
            fields.append((words[-1], _TYPES.get(words[1], words[1])))
    raise ValueError("its header does not end")


def _read_vertices(path: Path) -> np.ndarray[Any, Any]:
    with path.open("rb") as file:
        form, count, dtype = _read_header(file)
        if count < 1 or not dtype.names:
            raise ValueError("it has no Gaussians")
        # No file holds more vertices than bytes, so a wrong count can't exhaust the memory.
        most = min(count, path.stat().st_size // (len(dtype.names) if form == "ascii" else dtype.itemsize))
        vertices = (
            np.loadtxt(file, dtype, max_rows=most, ndmin=1) if form == "ascii" else np.fromfile(file, dtype, most)
        )
    if len(vertices) < count:
        raise ValueError(f"it ends after {len(vertices)} of its {count} vertices")
    return vertices


def read_splats(path: Path) -> dict[str, Tensor]:
    """Return the scene as arguments of `rasterize`. Raise OSError or ValueError if the file holds none."""
    vertices = _read_vertices(path)
    present = vertices.dtype.names or ()

    def columns(*names: str) -> Tensor:
        for name in names:
            if name not in present:
                raise ValueError(f"its vertices lack {name}, so they are not trained Gaussians")
        return torch.from_numpy(np.stack([vertices[name].astype(np.float32) for name in names], 1))

    def numbered(prefix: str, count: int) -> Tensor:
        return columns(*(f"{prefix}_{index}" for index in range(count)))

    shs, rest = numbered("f_dc", 3)[:, None], sum(name.startswith("f_rest_") for name in present)
    if rest % 3:
        raise ValueError(f"its {rest} values of f_rest do not divide among three colours")
    if rest:  # They are stored colour by colour.
        shs = torch.cat([shs, numbered("f_rest", rest).view(len(vertices), 3, -1).transpose(1, 2)], 1)
    return {
        "means": columns("x", "y", "z"),
        "opacities": columns("opacity").sigmoid(),
        "scales": numbered("scale", 3).exp(),
        "rotations": numbered("rot", 4),
        "shs": shs,
    }
