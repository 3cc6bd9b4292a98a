"""Real toolkits, compilers and torches, installed on first use into a folder that later runs share."""

import fcntl
import functools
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
DEBIAN_SUITES = {"11.2": "bullseye", "11.8": "bookworm"}


def run(*words, **keywords):
    subprocess.run([str(word) for word in words], check=True, stdout=sys.stderr, **keywords)


def installed(name, fill):
    """Return the folder `name`, after calling `fill(folder)` if no earlier run finished it."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    folder = FOLDER / name
    with open(FOLDER / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            (folder / ".whole").touch()
    return folder


def from_conda_forge(name, *packages):
    if CONDA is None:
        pytest.skip("there is no micromamba, mamba or conda to install it with")
    options = ["--override-channels", "-c", "conda-forge"]
    return installed(name, lambda folder: run(CONDA, "create", "-qy", "-p", folder, *options, *packages))


def from_wheels(name, *arguments):
    return installed(name, lambda folder: run(sys.executable, "-m", "pip", "install", "-q", "-t", folder, *arguments))


def gxx(version):
    of_its_time = ["sysroot_linux-64=2.28"] if version in GCC_BUILDS else []  # nvcc 11.2 fails on newer headers
    folder = from_conda_forge(f"gcc-{version}", f"gxx_impl_linux-64={GCC_BUILDS.get(version, version)}", *of_its_time)
    return folder / "bin" / "x86_64-conda-linux-gnu-g++"


def conda_nvcc(release, name="conda-nvcc"):
    packages = ["cuda-nvcc-impl", "cuda-cudart-dev", f"cuda-version={release}"]
    return from_conda_forge(f"{name}-{release}", *packages) / "bin" / "nvcc"


def unpack_debian_toolkit(folder, suite):
    """Download with this machine's mirror but lists of its own, and lay the files out as NVIDIA's installer does."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    mirrors = subprocess.run(query, capture_output=True, text=True).stdout.split() if shutil.which("apt-get") else []
    if not mirrors:
        pytest.skip("nvcc 11 is packaged only by Debian, and this machine has no Debian mirror")
    work = folder / "apt"
    (work / "lists" / "partial").mkdir(parents=True)
    (work / "sources.list").write_text(f"deb {mirrors[0]} {suite} main non-free\n")
    settings = {"Etc::SourceList": work / "sources.list", "Etc::SourceParts": work / "lists" / "partial"}
    settings.update({"State::Lists": work / "lists", "Cache": work})
    apt = ["apt-get", "-qq", *(f"-oDir::{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    packages = ["nvidia-cuda-toolkit", "nvidia-cuda-dev", "libcudart11.0", "libthrust-dev", "libcub-dev"]
    run(*apt, "download", *(f"{name}/{suite}" for name in packages), cwd=work)
    for package in work.glob("*.deb"):
        run("dpkg", "--extract", package, folder)
    shutil.rmtree(work)
    for library in folder.glob("usr/lib/*/lib*_static*.a"):  # gigabytes
        library.unlink()
    private = folder / "usr/lib/nvidia-cuda-toolkit"
    (folder / "usr/bin").rename(folder / "bin")
    for name in ("nvcc", "cicc", "crt"):
        (private / "bin" / name).replace(folder / "bin" / name)
    (folder / "usr/include").rename(folder / "include")
    (folder / "usr/lib/x86_64-linux-gnu").rename(folder / "lib64")
    profile = f"NVVMIR_LIBRARY_DIR = {private}/libdevice\nPATH += $(_HERE_):\nINCLUDES += -I$(_HERE_)/../include\n"
    (folder / "bin/nvcc.profile").write_text(profile)


def nvcc(release):
    """From NVIDIA's wheels where they hold one, else from conda-forge, else from Debian."""
    major = int(release.split(".")[0])
    if major < 12:
        fill = functools.partial(unpack_debian_toolkit, suite=DEBIAN_SUITES[release])
        return installed(f"nvcc-{release}", fill) / "bin" / "nvcc"
    if major < 13:
        return conda_nvcc(release, "nvcc")
    folder = from_wheels(f"nvcc-{release}", f"cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]=={release}.*")
    return folder / "nvidia" / f"cu{major}" / "bin" / "nvcc"


def torch_files(version):
    """A torch without the libraries that it needs to import: enough to compile against."""
    return from_wheels(f"torch-{version}", "--no-deps", f"torch=={version}") / "torch"


def whole_torch(version):
    """The folder of a torch that imports."""
    return from_wheels(f"whole-torch-{version}", "--no-compile", f"torch=={version}", "setuptools")
