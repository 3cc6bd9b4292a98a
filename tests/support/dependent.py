"""A C++ module whose one number shows what its build went by. It reads no torch header, and so builds in a second."""

import subprocess
import sys

import projects
from harness import SITE

BINDING = """\
#include <Python.h>
{top}
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "_value", nullptr, -1}};
PyMODINIT_FUNC PyInit__value() {{
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", {value});
  return module;
}}
"""
SETUP = """\
import glob, os, pathlib, shutil
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
{before}
setup(
    name="value",
    version="1",
    ext_modules=[CppExtension("_value", {sources}, {extension})],
    cmdclass={{"build_ext": BuildExtension}},
    {setup}
)
"""


def project(root, value, top="", before="", sources='["value.cpp"]', extension="", setup=""):
    """Returns the extension's folder in the repository `root`/work/repo. All else in `root` is outside it."""
    (root / "work/repo/.git").mkdir(parents=True, exist_ok=True)
    script = SETUP.format(before=before, sources=sources, extension=extension, setup=setup)
    return projects.write(
        root / "work/repo/ext", {"value.cpp": BINDING.format(top=top, value=value), "setup.py": script}
    )


def with_macro(root, expression, before=""):
    """The value is that of a Python expression in setup.py."""
    return project(root, "VALUE", before=before, extension=f'define_macros=[("VALUE", str(int({expression})))]')


def static_library(path, value, function="from_library", options="rcs"):
    path.parent.mkdir(parents=True, exist_ok=True)
    member = path.with_suffix(".o")
    compile_it = ["g++", "-fPIC", "-c", "-x", "c++", "-", "-o", member]
    subprocess.run(compile_it, input=f"int {function}() {{ return {value}; }}", text=True, check=True)
    path.unlink(missing_ok=True)
    subprocess.run(["ar", options, path.name, member.name], cwd=path.parent, check=True)


def value_in(folder):
    """Without importing torch, which takes seconds."""
    command = [sys.executable, "-B", "-c", "import _value; print(_value.value)"]
    variables = {"LD_LIBRARY_PATH": str(SITE / "torch/lib")}
    return int(subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True).stdout)


class Checkout:
    """Builds into one folder, and verifies what is there."""

    def __init__(self, env, folder, out):
        self.env, self.folder, self.out = env, folder, out

    def build(self, *options, **variables):
        self.report = self.env.cuext("build", self.folder, "--out", self.out, *options, **variables).ok()
        return value_in(self.out)

    def verify(self, *options, **variables):
        return self.env.cuext("verify", self.folder, *options, PYTHONPATH=self.out, **variables)

    def wheel(self, **variables):
        self.env.cuext("wheel", self.folder, "--out", self.out.with_name("dist"), **variables).ok()
        return self.out.with_name("dist")
