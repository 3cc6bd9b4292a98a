"""Random small projects whose modules report how they were compiled and linked."""

import random
import subprocess

import projects

SOURCE = """\
#include <Python.h>
#include <shadowed.h>
#define TEXT(x) #x
#define VALUE(x) " " TEXT(x)
#ifdef __cplusplus
extern "C"
#endif
int linked(void);
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_NAME(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddStringConstant(module, "macros", MACROS);
  PyModule_AddIntConstant(module, "linked", linked());
  return module;
}
"""
MACROS = """V W HOOK SHADOWED FROM_CFLAGS FROM_CPPFLAGS NDEBUG __cplusplus __STRICT_ANSI__ __OPTIMIZE__
    __CHAR_UNSIGNED__ __FINITE_MATH_ONLY__ _OPENMP __CUDACC__ TORCH_EXTENSION_NAME TORCH_API_INCLUDE_EXTENSION_H
    Py_LIMITED_API __CUDA_NO_HALF_OPERATORS__"""
FLAGS = ["-DV=3", "-UNDEBUG", "-O0", "-DW=5", "-UW"]
HOST_FLAGS = ["-funsigned-char", "-fopenmp", "-ffinite-math-only"]
HOOKS = [
    "def build_extension(self, e):\n        e.define_macros.append(('HOOK', '1')); super().build_extension(e)",
    "def build_extensions(self):\n        self.compiler.define_macro('HOOK', '2'); super().build_extensions()",
    "def build_extensions(self):\n        self.compiler.add_include_dir(os.path.abspath('second'));"
    " super().build_extensions()",
    "def run(self):\n        super().run(); open(os.path.join(self.build_lib, 'late.txt'), 'w').close()",
    "def run(self):\n        super().run()",
]
COMMANDS = {
    "build": "from distutils.command.build import build as Base\nclass Command(Base):\n    def run(self):\n"
    "        super().run(); open(os.path.join(self.build_lib, 'built.txt'), 'w').close()",
    "install": "from setuptools.command.install import install as Base\nclass Command(Base):\n    def run(self):\n"
    "        super().run(); open(os.path.join(self.install_lib, 'installed.txt'), 'w').close()",
    "build_py": "from setuptools.command.build_py import build_py as Base\nclass Command(Base):\n    def run(self):\n"
    "        open('pkg/version.py', 'w').close(); super().run()",
}
CONTENTS = [
    "package_data={'pkg': ['*.json']}",
    "scripts=['tool']",
    "data_files=[('share/demo', ['pkg/table.json'])]",
    "headers=['first/shadowed.h']",
    "py_modules=['single']",
]
VARIABLES = {
    "CFLAGS": ["-DFROM_CFLAGS=1 -DV=7", "-O0 -I{}/second", "-funsigned-char"],
    "CPPFLAGS": ["-DFROM_CPPFLAGS=1", "-DW=8"],
    "LDFLAGS": ["-L{}/second"],
    "NVCC_PREPEND_FLAGS": ["-DV=11 -std=c++20"],
    "NVCC_APPEND_FLAGS": ["-DW=12"],
}


def some(rng, choices):
    return [choice for choice in choices if rng.random() < 0.4]


def extension(rng, name, with_torch):
    """Return its source's name and its declaration."""
    kind = rng.choice(["CppExtension", "CppExtension", "CUDAExtension", "Extension"] if with_torch else ["Extension"])
    source = name + (".cu" if kind == "CUDAExtension" else rng.choice([".c", ".cpp", ".cc"]))
    flags = some(rng, FLAGS) + ([] if source.endswith(".cu") else some(rng, HOST_FLAGS))
    flags += [] if source.endswith(".c") else some(rng, ["-std=c++20"])
    options = {
        "include_dirs": rng.choice([["first"], ["first", "second"], ["second", "first"]]),
        "library_dirs": ["first"],
        "extra_compile_args": flags,
        **dict(some(rng, [("define_macros", [("V", "1"), ("W", None)]), ("undef_macros", ["NDEBUG"])])),
        **rng.choice(
            [
                {"libraries": ["one"]},
                {"libraries": ["one"], "extra_link_args": ["-ltwo"]},
                {"libraries": ["two"], "extra_objects": ["first/libone.a"]},
            ]
        ),
    }
    listed = ", ".join(f"{key}={value!r}" for key, value in options.items())
    listed = listed.replace("include_dirs=[", "include_dirs=[os.path.abspath(each) for each in [").replace(
        "], library_dirs", "]], library_dirs"
    )
    return source, f"{kind}('pkg.{name}', [{source!r}], {listed})"


def archive(folder, name, value):
    source = f"int linked(void) {{ return {value}; }}"
    subprocess.run(["gcc", "-fPIC", "-xc", "-c", "-", "-o", f"{name}.o"], input=source.encode(), cwd=folder, check=True)
    subprocess.run(["ar", "rc", f"lib{name}.a", f"{name}.o"], cwd=folder, check=True)


def project(folder, seed):
    """Write it, and return the names of its modules and the variables to build it with."""
    rng = random.Random(seed)
    with_torch = seed % 3 != 0
    names = [f"m{index}" for index in range(4)]
    declared = dict(extension(rng, name, with_torch) for name in names)
    command = rng.choice(sorted(COMMANDS))
    base = f"BuildExtension.with_options(use_ninja={seed % 3 == 1})" if with_torch else "build_ext"
    setup = [
        "import os",
        "from setuptools import Extension, setup",
        "from torch.utils.cpp_extension import *"
        if with_torch
        else "from setuptools.command.build_ext import build_ext",
        f"class Build({base}):\n    {HOOKS[seed % len(HOOKS)]}",
        COMMANDS[command],
        f"setup(name='demo', version='1', packages=['pkg'], ext_modules=[{', '.join(declared.values())}],",
        f"      cmdclass={{'build_ext': Build, {command!r}: Command}}, {', '.join(some(rng, CONTENTS))})",
    ]
    text = SOURCE.replace("MACROS", " ".join(f'" {macro}:" VALUE({macro})' for macro in MACROS.split()))
    files = {source: text.replace('"NAME"', '"m"').replace("_NAME(", f"_{source[:2]}(") for source in declared}
    files |= {"setup.py": "\n".join(setup), "pkg/__init__.py": "", "pkg/table.json": "{}", "single.py": ""}
    files |= {"tool": "#!/usr/bin/env python\n", "first/shadowed.h": "#define SHADOWED 1\n"}
    projects.write(folder, {**files, "second/shadowed.h": "#define SHADOWED 2\n"})
    for place, name, value in (("first", "one", 1), ("first", "two", 2), ("second", "one", 3)):
        archive(folder / place, name, value)
    return names, {name: rng.choice(VARIABLES[name]).format(folder) for name in some(rng, VARIABLES)}
