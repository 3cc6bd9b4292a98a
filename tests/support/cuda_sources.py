"""Local stand-ins for NVIDIA's server of redistributable archives and for a Debian mirror."""

import hashlib
import io
import json
import platform
import subprocess
import tarfile

import projects
from harness import write_program

PLATFORM = "linux-" + platform.machine().replace("aarch64", "sbsa")


def archive(mirror, component, version, files):
    """Pack `files` as NVIDIA does, and return the manifest's entry. Each is a text, a Path, or ("link", TARGET)."""
    stem = f"{component}-{PLATFORM}-{version}-archive"
    path = mirror / component / PLATFORM / f"{stem}.tar.xz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:xz", preset=0) as packed:
        for name, content in {"LICENSE": f"The licence of {component}.", **files}.items():
            member = tarfile.TarInfo(f"{stem}/{name}")
            if isinstance(content, tuple):
                member.type, member.linkname = tarfile.SYMTYPE, content[1]
                packed.addfile(member)
            elif isinstance(content, str):
                member.size, member.mode = len(content), 0o755
                packed.addfile(member, io.BytesIO(content.encode()))
            else:
                packed.add(content, member.name)
    content = path.read_bytes()
    entry = {"relative_path": str(path.relative_to(mirror)), "sha256": hashlib.sha256(content).hexdigest()}
    return {"name": component, "version": version, PLATFORM: {**entry, "size": str(len(content))}}


def publish(mirror, label, version, components):
    """Write the archives of `components` and their manifest; return `mirror`."""
    entries = {name: archive(mirror, name, version, files) for name, files in components.items()}
    (mirror / f"redistrib_{label}.json").write_text(json.dumps({"release_date": "2022-10-03", **entries}))
    return mirror


def saying_its_version(version):
    """The script of an nvcc that compiles nothing."""
    return f'echo "Cuda compilation tools, release {version.rpartition(".")[0]}, V{version}"'


def small_toolkit(version):
    """Components with the names of the real ones' files, and nothing in them."""
    return {
        "cuda_nvcc": {"bin/nvcc": f"#!/bin/sh\n{saying_its_version(version)}\n", "bin/nvcc.profile": ""},
        "cuda_cudart": {
            "include/cuda_runtime.h": "",
            "lib/libcudart.so.11.0": "",
            "lib/libcudart.so": ("link", "libcudart.so.11.0"),
            "lib/libcudart_static.a": "",
            "lib/stubs/libcuda.so": "",
        },
        "cuda_profiler_api": {"include/cuda_profiler_api.h": ""},
        "libcublas": {"lib/libcublas.so.11": "", "lib/libcublas_static.a": ""},
        "nsight_compute": {"ncu": ""},
    }


def debian_mirror(folder, names):
    """An unsigned archive whose non-free has packages of those `names`. The first has a toolkit's files, all empty."""
    suite = folder / "dists/bookworm"
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    own, libraries = "usr/lib/nvidia-cuda-toolkit", f"usr/lib/{platform.machine()}-linux-gnu"
    files = [f"{own}/bin/cicc", f"{own}/bin/crt/link.stub", f"{own}/libdevice/libdevice.10.bc", "usr/bin/ptxas"]
    files += ["usr/include/cuda_runtime.h", f"{libraries}/stubs/libcublas.so", f"{libraries}/libcublas_static.a"]
    first = projects.write(folder / "trees" / names[0], dict.fromkeys(files, ""))
    write_program(first / own / "bin/nvcc", saying_its_version("11.8.89"))
    (first / libraries / "libcublas.so").symlink_to("libcublas.so.11")
    entries = []
    for name in names:
        control = f"Package: {name}\nVersion: 11.8.89~1\nArchitecture: all\nMaintainer: test\nDescription: test\n"
        tree = projects.write(folder / "trees" / name, {"DEBIAN/control": control})
        subprocess.run(["dpkg-deb", "--build", tree, folder / f"{name}.deb"], check=True, capture_output=True)
        content = (folder / f"{name}.deb").read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        entries.append(f"{control}Filename: {name}.deb\nSize: {len(content)}\nSHA256: {digest}\n")
    lists = {f"main/binary-{architecture}/Packages": "", f"non-free/binary-{architecture}/Packages": "\n".join(entries)}
    hashes = [f" {hashlib.sha256(text.encode()).hexdigest()} {len(text)} {name}\n" for name, text in lists.items()]
    release = f"Codename: bookworm\nDate: Sat, 10 Jun 2023 00:00:00 UTC\nArchitectures: {architecture}\n"
    projects.write(suite, {**lists, "Release": f"{release}Components: main non-free\nSHA256:\n{''.join(hashes)}"})
    return folder


def apt_settings(folder, sources, *settings):
    """Return the variables of a user whose apt has just these sources, and has never read them."""
    projects.write(folder, {"sources.list": sources, "parts/.keep": "", "lists/partial/.keep": ""})
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "parts", "State::Lists": "lists"}
    lines = [f'Dir::{option} "{folder / name}"' for option, name in places.items()]
    (folder / "apt.conf").write_text("".join(f"{line};\n" for line in [*lines, *settings]))
    return {"APT_CONFIG": folder / "apt.conf"}
