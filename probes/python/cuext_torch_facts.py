"""Import torch and report what an extension must match."""

from __future__ import annotations

import mmap
import os
from typing import Any

from cuext_helper import serve


def pybind11_abi(library: str) -> str:
    """Return the key under which torch's pybind11 shares its types; a module with another key sees none of them."""
    prefix = b"__pybind11_internals_v"
    if not os.path.isfile(library):
        return "unknown"
    with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = data.find(prefix)
        if start < 0:
            return "unknown"
        return "v" + data[start + len(prefix) : data.find(b"\0", start)].decode("ascii", "replace").strip("_")


def describe(_request: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of cuext::Torch."""
    import torch

    cxx11_abi = bool(torch._C._GLIBCXX_USE_CXX11_ABI)
    defines = [f"-D_GLIBCXX_USE_CXX11_ABI={int(cxx11_abi)}"]
    for name in ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI"):  # up to torch 2.8
        value = getattr(torch._C, "_" + name, None)
        if value is not None:
            defines.append(f'-D{name}="{value}"')
    archs = getattr(torch._C, "_cuda_getArchFlags", lambda: "")()  # torch.cuda.get_arch_list() needs a GPU
    return {
        "version": str(torch.__version__),
        "cuda": torch.version.cuda or "",
        "cxx11_abi": cxx11_abi,
        "pybind11_abi": pybind11_abi(os.path.join(os.path.dirname(torch.__file__), "lib", "libtorch_python.so")),
        "abi_defines": defines,
        "archs": (archs or "").split(),
        "problem": "",
    }


if __name__ == "__main__":
    serve(describe)
