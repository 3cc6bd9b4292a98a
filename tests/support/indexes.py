"""A package index in a folder, git repositories under public URLs, and environments that use only those."""

import hashlib
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import projects
from harness import Environment, committed, without_programs

PURE = "py3-none-any"
# Wheels with this tag stand for compiled ones.
COMPILED = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
# A backend that needs nothing fetched. It does what setuptools would for a folder with one module.
BACKEND = """\
import os, zipfile
NAME, VERSION, REQUIRES = {name!r}, {version!r}, {requires!r}
def build_wheel(folder, *_, **__):
    {before}
    stem = NAME + "-" + VERSION
    with zipfile.ZipFile(os.path.join(folder, stem + "-py3-none-any.whl"), "w") as wheel:
        wheel.write(NAME + ".py")
        lines = ["Metadata-Version: 2.1", "Name: " + NAME, "Version: " + VERSION]
        wheel.writestr(stem + ".dist-info/METADATA", "\\n".join(lines + ["Requires-Dist: " + r for r in REQUIRES]))
        wheel.writestr(stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(stem + ".dist-info/RECORD", "")
    return stem + "-py3-none-any.whl"
"""


def pure_project(folder, name, version="1.0", requires=(), text="", before="pass"):
    system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    backend = BACKEND.format(name=name, version=version, requires=list(requires), before=before)
    return projects.write(folder, {"pyproject.toml": system, "backend.py": backend, f"{name}.py": text})


class Index:
    def __init__(self, folder):
        self.folder = folder
        self.url = folder.as_uri()
        folder.mkdir()

    def add(self, name, file):
        page = self.folder / name.lower().replace("_", "-")
        page.mkdir(exist_ok=True)
        shutil.move(file, page)
        files = sorted(set(page.iterdir()) - {page / "index.html"})
        links = (f'<a href="{f.name}#sha256={hashlib.sha256(f.read_bytes()).hexdigest()}">{f.name}</a>' for f in files)
        (page / "index.html").write_text("<!DOCTYPE html>\n" + "\n".join(links))
        return page / file.name

    def wheel(self, name, version, files=None, requires=(), tag=PURE):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
        metadata += [f"Requires-Dist: {line}" for line in requires]
        content = {
            **({f"{name.replace('-', '_')}.py": ""} if files is None else files),
            f"{stem}.dist-info/METADATA": "\n".join(metadata) + "\n",
            f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
        record = f"{stem}.dist-info/RECORD"
        content[record] = "".join(f"{file},,\n" for file in [*content, record])
        with zipfile.ZipFile(self.folder / f"{stem}-{tag}.whl", "w") as wheel:
            for file, text in content.items():
                wheel.writestr(file, text)
        return self.add(name, Path(wheel.filename))

    def sdist(self, name, version, project):
        (project / "PKG-INFO").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        with tarfile.open(self.folder / f"{name}-{version}.tar.gz", "w:gz") as archive:
            archive.add(project, f"{name}-{version}")
        return self.add(name, Path(archive.name))


class World:
    """A user with no environment, whose pip, uv and git reach only what the test has put here.

    torch is 3 GB, so the index has a stand-in: a wheel with torch's name and version, and a link to the real files.
    """

    def __init__(self, folder, torch_packages, cache, installer="uv"):
        self.folder, self.torch_packages = folder, torch_packages
        self.index = Index(folder / "index")
        self.torch = next(torch_packages.glob("torch-*.dist-info")).stem.split("-")[1].partition("+")[0]
        self.index.wheel("torch", self.torch, {"torch.pth": f"{torch_packages}\n"})
        self.user = Environment(folder / "user", [], cache)
        self.repository = folder / "repository"
        self.repository.mkdir()
        settings = f'[url "{(folder / "hub").as_uri()}/"]\ninsteadOf = https://\n[protocol "file"]\nallow = always\n'
        (folder / "gitconfig").write_text(settings)
        variables = {name: value for name, value in self.user.variables.items() if not name.startswith(("PIP_", "UV_"))}
        del variables["VIRTUAL_ENV"]
        variables.pop("CONDA_PREFIX", None)
        if installer == "uv":
            variables.update(UV_DEFAULT_INDEX=self.index.url, UV_CACHE_DIR=str(folder / "uv"))
        else:
            variables["PATH"] = str(without_programs(folder / "bin", variables["PATH"], lambda name: name == "uv"))
        self.user.variables = {
            **variables,
            "PIP_INDEX_URL": self.index.url,
            "PIP_CONFIG_FILE": "/dev/null",
            "TORCH_EXTENSIONS_DIR": str(folder / "jit"),
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
            "CUEXT_TORCH_INDEX": (folder / "pytorch").as_uri(),
        }
        self.python = self.repository / ".venv/bin/python"

    def with_venv(self):
        """Make the repository's .venv in less time than setup does, as this one gets no pip of its own."""
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.repository / ".venv"], check=True)
        return self

    def write(self, files):
        return projects.write(self.repository, files)

    def hosted(self, url):
        """The folder of the repository that git finds at `url`. Fill it, and commit it."""
        return self.folder / "hub" / url.removeprefix("https://")

    def host(self, url, make, *arguments, **keywords):
        return committed(make(self.hosted(url), *arguments, **keywords))

    def cuext(self, *arguments, **keywords):
        return self.user.cuext(*arguments, **{"cwd": self.repository, **keywords})

    def setup(self, *arguments, **keywords):
        return self.cuext("setup", "--python", sys._base_executable, *arguments, **keywords)

    def plan(self, *arguments, kind=None):
        steps = self.setup("--dry-run", *arguments).ok().json["plan"]
        return [step for step in steps if kind in (None, step["kind"])]

    def installed(self):
        records = self.repository.glob(".venv/lib/*/site-packages/*.dist-info")
        return dict(record.stem.lower().split("-") for record in records)

    def run(self, *arguments):
        return self.user.succeeds([self.python, *arguments], cwd=self.repository).stdout.strip()


def head(repository):
    return subprocess.check_output(["git", "-C", repository, "rev-parse", "HEAD"], text=True).strip()
