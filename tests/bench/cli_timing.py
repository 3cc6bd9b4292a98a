"""The cuext under test, and the time of a command."""

import os
import subprocess
import time
from pathlib import Path

BINARY = os.environ.get("CUEXT_BINARY", Path(__file__).resolve().parents[2] / "build" / "bin" / "cuext")


def seconds(command, **variables):
    started = time.perf_counter()
    subprocess.run(command, env={**os.environ, **variables}, check=True, capture_output=True)
    return time.perf_counter() - started
