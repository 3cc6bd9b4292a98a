"""Running the real cuext binary, and throwaway Python environments that borrow the test runner's torch."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CUEXT_BINARY", ROOT / "build" / "bin" / "cuext")).resolve()
SITE = Path(sysconfig.get_path("platlib"))
# Tests make these choices themselves.
CHOICES = {"PYTHONPATH", "CC", "CXX", "CUDAHOSTCXX", "NVCC_CCBIN", "TORCH_CUDA_ARCH_LIST", "CUEXT_TOOLCHAIN_DIR"}
# The collector would spend a second on torch's objects, most of it at exit.
IMPORT_TORCH = "import gc; gc.disable(); import torch; gc.freeze(); gc.enable()"
PRINT_VARIABLES = [sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


class Report:
    """The JSON that a command printed, checked against the contract that every command shares."""

    def __init__(self, process):
        self.status, self.stderr, self.text = process.returncode, process.stderr, process.stdout
        self.json = json.loads(process.stdout)
        assert self.json["schema"] == 1
        self.findings, self.pairing, self.modules = (self.json[key] for key in ("findings", "pairing", "modules"))
        for finding in self.findings:
            assert set(finding) == {"id", "severity", "summary", "evidence", "fix"}
            assert finding["summary"] and finding["fix"]["text"]

    def ids(self, severity):
        return [finding["id"] for finding in self.findings if finding["severity"] == severity]

    def finding(self, name):
        (found,) = (finding for finding in self.findings if finding["id"] == name)
        return found

    def ok(self):
        assert (self.status, self.ids("error")) == (0, []), self.text + self.stderr
        return self

    def fails(self, name, status=1):
        """Require exactly this one error, listed first, and return it."""
        assert (self.status, self.ids("error")) == (status, [name]), self.text + self.stderr
        assert self.findings[0]["id"] == name
        return self.findings[0]

    @property
    def module(self):
        (module,) = self.ok().modules
        return module


def words(finding):
    return "\n".join([finding["summary"], *finding["evidence"]])


class Environment:
    """A virtual environment, with the variables and working folder that commands run in."""

    def __init__(self, folder, borrowed, cache, interpreter=sys.executable):
        subprocess.run([interpreter, "-m", "venv", "--without-pip", folder], check=True)
        self.python = folder / "bin" / "python"
        (self.site,) = folder.glob("lib/python*/site-packages")
        (self.site / "borrowed.pth").write_text("".join(f"{path}\n" for path in borrowed))
        self.cwd = folder / "cwd"
        self.cwd.mkdir()
        self.state = folder / "state"
        inherited = {name: value for name, value in os.environ.items() if name not in CHOICES}
        path = os.pathsep.join([str(BINARY.parent), os.environ["PATH"], str(Path(sys.executable).parent)])
        self.variables = {**inherited, "CUEXT_CACHE_DIR": str(cache), "VIRTUAL_ENV": str(folder), "PATH": path}
        self.variables["XDG_STATE_HOME"] = str(self.state)
        self.variables["CUEXT_CUDA_MIRROR"] = "http://127.0.0.1:1/"  # no test asks NVIDIA's server

    def reset(self):
        """Remove whatever a test installed, or left in the working folder."""
        for entry in [*self.site.iterdir(), *self.cwd.iterdir()]:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry.name != "borrowed.pth":
                entry.unlink()

    def environ(self, **variables):
        """The variables of a command, as text. One that is given as None is unset."""
        return {name: str(value) for name, value in {**self.variables, **variables}.items() if value is not None}

    def run(self, command, cwd=None, **variables):
        command, environment = [str(word) for word in command], self.environ(**variables)
        return subprocess.run(command, cwd=cwd or self.cwd, env=environment, capture_output=True, text=True)

    def succeeds(self, command, **keywords):
        """Require that the command succeeds, and return its process."""
        process = self.run(command, **keywords)
        assert process.returncode == 0, f"{process.args}\n{process.stdout}{process.stderr}"
        return process

    def report(self, command, **keywords):
        return Report(self.run(command, **keywords))

    def cuext(self, *arguments, **keywords):
        return self.report([BINARY, *arguments, "--json"], **keywords)

    def evaluate(self, module, expression, **keywords):
        """Return the printed value of `expression`, in which `m` is the imported module."""
        script = f"{IMPORT_TORCH}; import {module} as m; print({expression})"
        return self.succeeds([self.python, "-c", script], **keywords).stdout.strip()

    def evaluate_built(self, report, expression="m.answer"):
        """The same for a report's one module, where the build has left it."""
        module = report.module
        root = Path(module["path"]).parents[module["name"].count(".")]
        return self.evaluate(module["name"], expression, PYTHONPATH=root)

    def machine_code(self, binary):
        """Return the kernels' instructions. Two fatbins with the same ones may differ in their other parts."""
        path = f"{self.variables['PATH']}:{SITE}/triton/backends/nvidia/bin"  # for toolkits that lack the disassembler
        listing = self.run(["cuobjdump", "-sass", binary], PATH=path).stdout
        assert "Function :" in listing
        return listing

    def explain(self, log, *options):
        (self.cwd / "log").write_text(log)
        return self.cuext("explain", "log", *options)

    def cause_of(self, process):
        """Require that the process failed, and return the first finding in its output."""
        assert process.returncode != 0, process.stdout
        return self.explain(process.stdout + process.stderr).findings[0]

    def apply_fix(self, finding, **keywords):
        (command,) = finding["fix"]["commands"]
        self.succeeds(["sh", "-c", command], **keywords)


def link_packages(folder, wanted):
    """Fill `folder` with links to those of the test runner's packages that `wanted(name)` accepts."""
    for entry in SITE.iterdir():
        if wanted(entry.name):
            (folder / entry.name).symlink_to(entry)
    return folder


def link_torch(folder, without=()):
    """Return a new `folder`/torch, with links to the test runner's files other than those named and the bytecode."""
    (folder / "torch").mkdir()
    for entry in (SITE / "torch").iterdir():
        if entry.name not in (*without, "__pycache__"):
            (folder / "torch" / entry.name).symlink_to(entry)
    return folder / "torch"


def without_programs(folder, path, unwanted):
    """Return `folder`, filled with links to the programs on `path` other than those that `unwanted(name)` picks."""
    folder.mkdir()
    for directory in filter(Path.is_dir, map(Path, path.split(os.pathsep))):
        for program in directory.iterdir():
            if not unwanted(program.name) and not os.path.lexists(folder / program.name):
                (folder / program.name).symlink_to(program)
    return folder


def in_private_mounts(script, *command):
    """`command`, after `script` has changed the mounts that it alone sees."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no private mounts")
    return [*prefix, *command]


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", "-C", folder, *settings, *arguments], check=True, capture_output=True)


def committed(folder):
    """Return `folder`, made a repository whose one commit has all its files."""
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        git(folder, *arguments)
    return folder


def ccache_counts(env, **variables):
    """Return its hits and its misses."""
    lines = env.succeeds(["ccache", "--print-stats"], **variables).stdout.splitlines()
    counts = dict(line.split("\t") for line in lines)
    return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]), int(counts["cache_miss"])


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("#!/bin/sh\n" + script + "\n")
    path.chmod(0o755)
    return path
