"""Small projects that bind functions, for verify."""

from projects import write

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name={name!r},
    packages={packages!r},
    ext_modules=[CppExtension({module!r}, {sources!r})],
    cmdclass={{"build_ext": BuildExtension}},
)
"""

# One of each way to bind something.
RICH = """\
#include <torch/extension.h>
#include <torch/library.h>
using at::Tensor;

struct Scene {
  Scene(int, float) {}
  Tensor render(Tensor x, bool) { return x; }
  static int count(int x) { return x; }
};
void encode(Tensor, uint32_t, float, c10::optional<Tensor>) {}
std::tuple<Tensor, Tensor, int> draw(Tensor x, bool) { return {x, x, 0}; }
int sample(int x) { return x; }
int sample(Tensor, int x) { return x; }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
#define BIND(name) m.def(#name, &name)
  BIND(encode);
  BIND(draw);
  m.def("sample", py::overload_cast<int>(&sample));
  m.def("sample", py::overload_cast<Tensor, int>(&sample), "The second one.");
  m.def("scale", [](Tensor x, double, std::string) { return x; }, py::arg("x"), py::arg("by") = 2.0, py::kw_only(),
        py::arg("mode") = "a, b) -> c");
  py::class_<Scene>(m, "Scene").def(py::init<int, float>()).def("render", &Scene::render)
      .def_static("count", &Scene::count);
  m.def("make_scene", [] { return Scene(1, 1); });
  m.def_submodule("tools").def("pack", [](std::vector<int> sizes) { return sizes.size(); });
  m.attr("limit") = 4;
#ifdef WITH_EXTRAS
  m.def("extra", [] {});
#endif
}

TORCH_LIBRARY(rich, m) {
  m.def("blur(Tensor x, int[2] size=3, *, float? sigma=None) -> (Tensor, Tensor)");
  m.def("shift", [](Tensor x, int64_t) { return x; });
}
"""

WRAPPER = """\
from typing import NamedTuple
import torch
from . import _C

class Settings(NamedTuple):
    height: int
    debug: bool = False

class _Draw(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, settings):
        args = (x, settings.debug)
        colour, radii, count = _C.draw(*args)
        return colour, radii

def draw(x, settings):
    return _Draw.apply(x, settings)

class Rasterizer(torch.nn.Module):
    def __init__(self, settings):
        super().__init__()
        self.settings = settings

    def forward(self, x, colours=None):
        return draw(x, self.settings)
"""


def rich(folder):
    """The package `rich_ext`, with tensors, overloads, defaults, classes and operators in rich_ext._C."""
    setup = SETUP.format(name="rich_ext", packages=["rich_ext"], module="rich_ext._C", sources=["rich.cpp"])
    return write(folder, {"setup.py": setup, "rich.cpp": RICH, "rich_ext/__init__.py": WRAPPER})


# pybind11 alone, since torch's builder takes a minute over torch's headers.
ENCODER_BINDING = """\
#include <pybind11/pybind11.h>
#include "encoder.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{
  m.def("encode", &encode, "encode (CUDA)");
  m.attr("version") = version();
{more}}}
"""

ENCODER_CALLER = """\
try:
    import _encoder as _backend
except ImportError:
    from .backend import _backend

def encode({arguments}):
    return _backend.encode({arguments})
"""

ENCODER_BACKEND = """\
from torch.utils.cpp_extension import load
_backend = load(name="_jit_encoder", sources=["src/bindings.cpp", "src/encoder.cpp"])
"""


def encoder(folder, types=("int", "int", "float", "bool"), passed=None, more="", name="encoder"):
    """A top-level `_encoder`, whose `encode` takes `types`, and a wrapper that falls back on the JIT."""
    declaration = f"int encode({', '.join(types)})"
    return write(
        folder,
        {
            "setup.py": SETUP.format(
                name=name, packages=[], module="_encoder", sources=["src/bindings.cpp", "src/encoder.cpp"]
            ),
            "src/encoder.h": f"{declaration};\nint version();\n",
            "src/encoder.cpp": f"{declaration} {{ return {len(types)}; }}\nint version() {{ return 1; }}\n",
            "src/bindings.cpp": ENCODER_BINDING.format(more=more),
            "grid.py": ENCODER_CALLER.format(arguments=", ".join("abcdefgh"[: passed or len(types)])),
            "backend.py": ENCODER_BACKEND,
        },
    )
