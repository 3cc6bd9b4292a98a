"""Time `cuext build` beside `setup.py build_ext` on copies of any project folders, with this interpreter's torch.

Both get the same tools, archs and jobs, and start with empty caches. torch's builder gets the project with the changes
of `cuext build --print-patch`, without which an aged one fails. It also counts the kernels whose machine code is the
same in both builds, if cuobjdump and nvdisasm are on PATH.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from cli_timing import BINARY

HOOKS = ("PYTHONPATH", "CUDA_NVCC_EXECUTABLE", "_LAUNCHER")  # through these, cuext would help torch's builder


def memory_under(root):
    """The bytes that a process and its descendants have resident."""
    parents, resident = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
            resident[int(stat.parent.name)] = int((stat.parent / "statm").read_text().split()[1])
        except (OSError, IndexError):  # it has just ended
            continue
    family = [root]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(resident.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE")


def measure(command, folder, variables):
    """Return the seconds and the peak bytes of the whole command."""
    samples, ended = [0], threading.Event()
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def sample():
        while not ended.wait(0.25):
            samples.append(memory_under(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    output = process.communicate()[0]
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode != 0:
        sys.exit(f"{command} failed in {folder}:\n{output.decode(errors='replace')[-3000:]}")
    return seconds, max(samples)


def ask(arguments, cache):
    variables = {**os.environ, "CUEXT_CACHE_DIR": str(cache)}
    return subprocess.run([BINARY, *arguments], env=variables, check=True, capture_output=True).stdout


def without_places(instructions):
    """Drop the places of global variables and functions in constant bank 4, which differ with their number."""
    moves = {}
    for index, instruction in enumerate(instructions):
        if move := re.fullmatch(r"MOV (R\d+), 0x\w+ ?", instruction):
            moves[move[1]] = index
        elif place := re.search(r"c\[0x4\]\[(\w+)\]", instruction):
            instructions[index] = instruction.replace(place[0], "")
            if place[1] in moves:
                instructions[moves.pop(place[1])] = f"MOV {place[1]}"
    return tuple(instructions)


def kernels_under(folder):
    """The instructions of each kernel."""
    kernels = []
    for module in folder.rglob("*.so"):
        listing = subprocess.run(["cuobjdump", "-sass", module], capture_output=True, text=True, check=False).stdout
        for text in listing.split("Function :")[1:]:
            kernels.append(without_places(re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*?);", text)))
    return kernels


def compare(project, target, options, exports, work, other):
    ours, second, theirs = (shutil.copytree(project, work / name / project.name, symlinks=True) for name in "abc")
    patch = ask(["build", theirs, "--print-patch", *options], work.parent / "cache")
    if patch:
        subprocess.run(["patch", "-p1", "--binary", "--quiet"], input=patch, cwd=theirs, check=True)
    variables = {**os.environ, "CUEXT_CACHE_DIR": str(work / "cache")}
    build = [BINARY, "build", target, "--out", work / "out", *options]
    runs = {
        "torch": measure([sys.executable, "setup.py", "build_ext"], theirs, exports),
        "cold": measure(build, ours, variables),
        "again": measure(build, ours, variables),
        "second": measure(build, second, variables),
    }
    if other:
        variables["CUEXT_CACHE_DIR"] = str(work / "other-cache")
        runs["other"] = measure([other, "build", target, "--out", work / "other-out", *options], ours, variables)
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--jobs", default=str(len(os.sched_getaffinity(0))))
    parser.add_argument("--bundled", metavar="TARGET", default=".", help="give cuext this replacement for the project")
    parser.add_argument("--beside", metavar="CUEXT", type=os.path.abspath, help="also time this build of cuext")
    for flag in ("--arch", "--nvcc", "--host-compiler"):
        parser.add_argument(flag)
    arguments = vars(parser.parse_args())
    projects, target, other = map(arguments.pop, ("projects", "bundled", "beside"))
    options = ["--python", sys.executable]
    options += [f"--{name.replace('_', '-')}={value}" for name, value in arguments.items() if value]

    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        report = json.loads(ask(["env", "--json", *options], Path(folder, "cache")))
        changes = {name: value for name, value in report["environment"].items() if not name.endswith(HOOKS)}
        exports = {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
        pairing, cores = report["pairing"], len(os.sched_getaffinity(0))
        print(f"nvcc {pairing['nvcc']['version']}, host compiler {pairing['host_compiler']['version']}, ", end="")
        print(f"archs {' '.join(pairing['archs'])}, {arguments['jobs']} jobs, {cores} cores")
        for number, project in enumerate(projects):
            work = Path(folder, str(number))
            runs = compare(project, target, options, exports, work, other)
            beside = f"; the other cuext {runs.pop('other')[0]:.1f} s" if other else ""
            (peer, peer_peak), (cold, peak), (again, _), (second, _) = runs.values()
            print(f"{project.name}: torch {peer:.1f} s, {peer_peak / 1e9:.2f} GB; ", end="")
            print(f"cuext {cold:.1f} s, {peak / 1e9:.2f} GB; ", end="")
            print(f"again {again:.2f} s; second checkout {second:.2f} s{beside}")
            if shutil.which("cuobjdump"):
                ours, plain = kernels_under(work / "out"), set(kernels_under(work / "c"))
                print(f"  {sum(kernel in plain for kernel in ours)} of {len(ours)} kernels have the same machine code")
            sys.stdout.flush()
            ratios.append((peer / cold, peak / peer_peak, peer / again, peer / second))
    speed, memory, again, second = (statistics.geometric_mean(column) for column in zip(*ratios))
    print(f"geometric means: {speed:.2f} times faster, in {memory:.2f} of the memory; ", end="")
    print(f"{again:.0f} times faster with nothing changed, {second:.0f} times in a second checkout")


if __name__ == "__main__":
    main()
