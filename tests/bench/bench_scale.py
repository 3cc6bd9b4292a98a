"""Show how CPU time and peak memory grow with the number of sources and of installed packages.

Each size is a multiple of a usual project and environment, and gets a cache of its own. The figures are those of cuext
and all that it starts; the memory is that of the largest process. The sources are tiny and include no torch header, so
that the compilers hide little of cuext's own work. The exit status is 1 if a figure grows faster than the input.

A last table is for one small extension in a repository with very many other files.
"""

import argparse
import base64
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from cli_timing import BINARY

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import projects

SOURCES, PYTHON_FILES = 20, 100  # each source has a header too
PACKAGES, FILES_IN_A_PACKAGE, EXTENSIONS = 200, 100, 5


def write_project(folder, times):
    files = {"src/binding.cpp": projects.PLAIN_BINDING, "src/common.h": "#pragma once\n", "demo/__init__.py": ""}
    files["src/answer.cpp"] = "int answer() { return 42; }\n"
    for i in range(SOURCES * times):
        files[f"src/part{i}.h"] = f'#pragma once\n#include "common.h"\nint part{i}(int x);\n'
        files[f"src/part{i}.cpp"] = f'#include "part{i}.h"\nint part{i}(int x) {{ return x + {i}; }}\n'
    for i in range(PYTHON_FILES * times):
        functions = "".join(f"def f{k}(x):\n    return x + _C.answer\n" for k in range(20))
        files[f"demo/layer{i}.py"] = f"import os\nfrom demo import _C\n{functions}"
    sources = [name for name in files if name.endswith(".cpp")]
    files["setup.py"] = projects.setup_py(sources, "demo._C", setup="packages=['demo']")
    return projects.write(folder, files)


def python_module(number, imports):
    """About 3 KiB, with the everyday words that are also the names of modules."""
    methods = "".join(
        f"    def step{k}(self, data, config=None):\n"
        f'        """Apply the ops of this layer to the data, as the model in utils does."""\n'
        f"        scale = config.get('scale{number}', {k}) if config else os.environ.get('SCALE', 1)\n"
        f"        return [torch.relu(item * scale) for item in data if item is not None]\n\n"
        for k in range(10)
    )
    return f"import os\nimport torch\n{imports}\n\nclass Layer{number}:\n{methods}"


def write_large_project(folder, count):
    """One small extension among `count` files: 40% Python, 30% headers, 20% settings and text, and 10% images.

    The wheel holds one in a hundred of the Python files. As many again, outside it, call the extension.
    """
    projects.packaged(folder)
    projects.write(folder, {"demo/ops.py": "from demo import _C\ndef answer():\n    return _C.answer\n"})
    for i in range(count // 10):
        files = {}  # a few at a time, since a child's peak memory starts at this process's
        place = f"group{i // 500}/part{i // 50 % 10}/unit{i // 5 % 10}"
        for k in range(4):
            number, package = 4 * i + k, f"research/{place}"
            name = ("__init__", "utils", "model", "data")[k] if i % 5 == 0 else f"layer{number}"
            if number % 100 == 50:
                files[f"demo/layer{number}.py"] = python_module(number, "from . import ops")
            else:
                imports = "from demo.ops import answer\nanswer()" if number % 100 == 99 else "from . import utils"
                files[f"{package}/{name}.py"] = python_module(number, imports)
        for k in range(3):
            files[f"third_party/{place}/header{i}_{k}.h"] = "#pragma once\n" + f"int function{i}(int x);\n" * 100
        files[f"configs/{place}/run{i}.yaml"] = f"seed: {i}\n" * 50
        files[f"docs/{place}/page{i}.md"] = f"Page {i}.\n" * 200
        files[f"docs/{place}/figure{i}.png"] = "image" * 200
        projects.write(folder, files)
    return folder


def write_packages(site, times, binary):
    """Distributions as pip leaves them, of which a few hold `binary`. Only two files in each RECORD exist."""
    content = binary.read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    for i in range(PACKAGES * times):
        name = f"package{i}"
        record = "".join(f"{name}/module{k}.py,sha256={digest},100\n" for k in range(FILES_IN_A_PACKAGE))
        projects.write(site / name, {"__init__.py": "", "module0.py": ""})
        if i < EXTENSIONS * times:
            shutil.copy(binary, site / name)
            record += f"{name}/{binary.name},sha256={digest},{len(content)}\n"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        files = {"METADATA": metadata, "RECORD": record, "INSTALLER": "pip\n", "top_level.txt": f"{name}\n"}
        projects.write(site / f"{name}-1.0.dist-info", files)


class Bench:
    """An environment that borrows this interpreter's torch."""

    def __init__(self, folder):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
        (self.site,) = folder.glob("env/lib/python*/site-packages")
        for entry in Path(sysconfig.get_path("platlib")).iterdir():
            if not entry.name.startswith("cuext"):
                (self.site / entry.name).symlink_to(entry)
        self.variables = {**os.environ, "VIRTUAL_ENV": str(folder / "env"), "CUEXT_CACHE_DIR": str(folder / "cache")}
        self.variables["PYTHONPATH"] = str(folder / "out")

    def once(self, *arguments):
        """Return the CPU seconds and the peak MiB."""
        with tempfile.TemporaryFile("w+") as output:
            command = [BINARY, *arguments, "--arch", "8.6"]
            process = subprocess.Popen(command, cwd=self.folder, env=self.variables, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            if process.returncode != 0:
                sys.exit(output.read())
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024

    def repeated(self, *arguments):
        self.once(*arguments)
        return min(self.once(*arguments) for _ in range(3))


def measure(folder, times):
    bench = Bench(folder)
    project = write_project(folder / "project", times)
    build = ["build", project, "--out", folder / "out"]
    bench.once("doctor")  # the probes of the machine, which are the same at each size
    figures = {"first build, with setup.py and compilers": bench.once(*build)}
    write_packages(bench.site, times, next(folder.glob("out/demo/*.so")))
    figures["build, nothing changed"] = bench.repeated(*build)
    projects.write(project, {"src/answer.cpp": "int answer() { return 43; }\n"})
    figures["build, one source changed"] = bench.once(*build)
    figures["doctor"] = bench.repeated("doctor")
    figures["doctor PROJECT"] = bench.repeated("doctor", project)
    figures["first verify PROJECT"] = bench.once("verify", project)
    figures["verify PROJECT"] = bench.repeated("verify", project)
    figures["verify, of every extension"] = bench.repeated("verify")
    return figures


def measure_large(folder, count):
    bench = Bench(folder)
    project = write_large_project(folder / "project", count)
    build = ["build", project, "--out", folder / "out"]
    bench.once("doctor")
    figures = {"first build, with setup.py and compilers": bench.once(*build)}
    figures["build, nothing changed"] = bench.repeated(*build)
    figures["first verify PROJECT"] = bench.once("verify", project)
    figures["verify PROJECT"] = bench.repeated("verify", project)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 5, 10], help="the sizes (default: 1 5 10)")
    parser.add_argument("--files", type=int, default=50000, help="in the large project; 0 for none (default: 50000)")
    arguments = parser.parse_args()
    sizes = sorted(arguments.times)
    columns = []
    for times in sizes:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), times))
    print(f"{'':42}" + "".join(f"{f'{times} times':>22}" for times in sizes))
    is_linear = True
    for name in columns[0]:
        row = [column[name] for column in columns]
        print(f"{name:42}" + "".join(f"{seconds:11.2f} s {memory:4.0f} MiB" for seconds, memory in row))
        # The fixed costs would hide a square from the smallest size, so the last two are compared; a fifth is noise.
        if len(sizes) > 1 and any(now > 1.2 * sizes[-1] / sizes[-2] * before for before, now in zip(*row[-2:])):
            print("  grows faster than the input")
            is_linear = False
    if arguments.files:
        print(f"\n{'':42}{f'{arguments.files} files':>22}")
        with tempfile.TemporaryDirectory() as folder:
            for name, (seconds, memory) in measure_large(Path(folder), arguments.files).items():
                print(f"{name:42}{seconds:11.2f} s {memory:4.0f} MiB")
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
