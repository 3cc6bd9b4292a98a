"""Real toolkits, compilers and torches, installed on first use into a folder that later runs share."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

FOLDER = Path(os.environ.get("CUEXT_TEST_TOOLCHAINS", ROOT / "build" / "test-toolchains"))
CONDA = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
# conda-forge mended GCC bug 100102 in build 14 of its 10.3.0.
GCC_BUILDS = {"10.3-defective": "10.3.0=*_10", "10.3-patched": "10.3.0=*_16"}


def installed(name, command):
    """Return the folder `name`, after running `command(folder)` if no earlier run finished it."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    folder = FOLDER / name
    with open(FOLDER / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([str(word) for word in command(folder)], check=True, stdout=sys.stderr)
            (folder / ".whole").touch()
    return folder


def from_conda_forge(name, *packages):
    if CONDA is None:
        pytest.skip("there is no micromamba, mamba or conda to install it with")
    options = ["--override-channels", "-c", "conda-forge"]
    return installed(name, lambda folder: [CONDA, "create", "-qy", "-p", folder, *options, *packages])


def from_wheels(name, *arguments):
    return installed(name, lambda folder: [sys.executable, "-m", "pip", "install", "-q", "-t", folder, *arguments])


def gxx(version):
    folder = from_conda_forge(f"gcc-{version}", f"gxx_impl_linux-64={GCC_BUILDS.get(version, version)}")
    return folder / "bin" / "x86_64-conda-linux-gnu-g++"


def conda_nvcc(release, name="conda-nvcc"):
    packages = ["cuda-nvcc-impl", "cuda-cudart-dev", f"cuda-version={release}"]
    return from_conda_forge(f"{name}-{release}", *packages) / "bin" / "nvcc"


def nvcc(release):
    """From NVIDIA's wheels where they hold one, else from conda-forge."""
    major = int(release.split(".")[0])
    if major < 13:
        return conda_nvcc(release, "nvcc")
    folder = from_wheels(f"nvcc-{release}", f"cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]=={release}.*")
    return folder / "nvidia" / f"cu{major}" / "bin" / "nvcc"


def torch_files(version):
    """A torch without the libraries that it needs to import: enough to compile against."""
    return from_wheels(f"torch-{version}", "--no-deps", f"torch=={version}") / "torch"
