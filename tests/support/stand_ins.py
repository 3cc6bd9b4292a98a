"""Scripts and libraries that stand in for tools which a test can't install, or must be able to break."""

import os
import shutil
import subprocess

import pytest
from harness import write_program

DRIVER = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
extern "C" {
int cuInit(unsigned) { INIT; }
int cuDriverGetVersion(int* version) { *version = CUDA; return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGetName(char* name, int, int) { strcpy(name, "Test GPU"); return 0; }
int cuDeviceGetAttribute(int* value, int which, int) { *value = which == 75 ? MAJOR : 0; return 0; }
}
"""


def driver(gxx, folder, *flags, init="return 0", cuda=99000, major=8):
    """Return `folder`, with a libcuda.so.1 in it whose cuInit runs `init`, and whose one GPU is `major`.0."""
    (folder / "driver.cpp").write_text(DRIVER)
    defines = [f"-DINIT={init}", f"-DCUDA={cuda}", f"-DMAJOR={major}"]
    command = [gxx, "-shared", "-fPIC", *flags, *defines, "driver.cpp", "-o", "libcuda.so.1"]
    subprocess.run(command, cwd=folder, check=True)
    return folder


def conda(env, folder, script):
    """Return the variables under which cuext's conda is `script`, which finds the folder to fill in $prefix."""
    program = write_program(folder / "micromamba", f'prefix=$5; mkdir -p "$prefix/bin"; {script}')
    return {"PATH": f"{folder}{os.pathsep}{env.variables['PATH']}", "MAMBA_EXE": program}


def delivering(gxx):
    """The script of a `conda` whose gcc is this one."""
    return f'ln -s {gxx} "$prefix/bin/$(uname -m)-conda-linux-gnu-g++"'


def crashing_on_chrono(gxx, path):
    """The real compiler behind a script that fails the trial compile, as gcc 10.3 does under nvcc 11."""
    crash = 'echo "/usr/include/c++/10/chrono:428:27: internal compiler error: Segmentation fault" >&2; exit 4'
    return write_program(path, f'case "$*" in *trial.cu*) {crash};; esac; exec {gxx} "$@"')


def nvcc_11_2(real, folder):
    """Make a toolkit whose nvcc runs the `real` one, but says that it is 11.2. Return that nvcc."""
    lie = '[ "$1" = --version ] && exec echo "Cuda compilation tools, release 11.2, V11.2.152"'
    stand_in = write_program(folder / "bin" / "nvcc", f'{lie}; exec {real} "$@" -std=c++17')
    (folder / "bin" / "nvcc.profile").touch()
    (folder / "include").mkdir()
    (folder / "include" / "cuda_runtime.h").write_text("#include_next <cuda_runtime.h>\n")
    (folder / "lib64").symlink_to(next(real.resolve().parents[1].glob("**/libcudart.so*")).parent)
    return stand_in


def moved_toolkit(nvcc, folder):
    """Make a toolkit of links to the real one's parts. Return its nvcc, which is a copy and so looks in `folder`."""
    root = nvcc.resolve().parents[1]
    if not (root / "bin/nvcc.profile").exists():
        pytest.skip("this nvcc is a distribution's, which can't be moved")
    (folder / "bin").mkdir(parents=True)
    for entry in [*root.iterdir(), *(root / "bin").iterdir()]:
        place = folder / entry.relative_to(root)
        if entry.name == "nvcc":
            shutil.copy(entry, place)
        elif not place.exists():
            place.symlink_to(entry)
    return folder / "bin/nvcc"
