"""Time `cuext verify` on fingerprinted projects beside `python -c "import torch"`, in turns, with this interpreter."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile

from cli_timing import BINARY, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=["hash-encoder"], help="any that cuext builds")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    import_torch = [sys.executable, "-c", "import torch"]
    for project in options.projects:
        with tempfile.TemporaryDirectory() as out:
            tools = [project, "--python", sys.executable]
            path = os.pathsep.join(filter(None, [out, os.environ.get("PYTHONPATH")]))
            subprocess.run(
                [BINARY, "build", *tools, "--out", out],
                env={**os.environ, "PYTHONPATH": path},
                check=True,
                capture_output=True,
            )
            first = seconds([BINARY, "verify", *tools], PYTHONPATH=path)
            turns = [
                (seconds(import_torch), seconds([BINARY, "verify", *tools], PYTHONPATH=path))
                for _ in range(options.rounds)
            ]
        peer, repeated = map(statistics.median, zip(*turns))
        print(f"{project}: import torch {peer:.3f} s")
        print(f"  first verify after the build {first:.3f} s, {peer / first:.1f} times faster")
        print(f"  repeated verify {repeated:.3f} s, {peer / repeated:.1f} times faster (target: at least 10)")


if __name__ == "__main__":
    main()
