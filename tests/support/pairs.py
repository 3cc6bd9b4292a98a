"""Doctor's verdict on a pair of nvcc and host compiler, beside a real compile that owes nothing to cuext."""

import json
import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from harness import BINARY

SOURCE = """\
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <pybind11/pybind11.h>

#include <chrono>
#include <functional>

__global__ void halve(c10::Half* values) { values[threadIdx.x] = values[threadIdx.x] / 2; }

int launch(int count) {
  c10::List<int64_t> sizes({count});
  halve<<<1, sizes.get(0)>>>(at::Tensor().data_ptr<c10::Half>());
  return std::chrono::steady_clock::now().time_since_epoch().count() > 0;
}

PYBIND11_MODULE(pair, module) { module.def("launch", &launch); }
"""


TORCHS_STANDARD = 17


def doctor_says(nvcc, compiler, torch):
    """Return the id of what rules the pair out, or None; and the C++ standard that the verdict is for."""
    tools = ["--nvcc", nvcc, "--host-compiler", compiler, "--libtorch", torch]
    report = json.loads(subprocess.run([BINARY, "doctor", "--json", "--arch=8.0", *tools], capture_output=True).stdout)
    return (
        (None, report["pairing"]["standard"]) if report["pairing"] else (report["findings"][0]["id"], TORCHS_STANDARD)
    )


def compile_error(nvcc, compiler, torch, standard):
    """Return the first error, or None if the source compiles."""
    command = [nvcc, "-ccbin", compiler, f"-std=c++{standard}", "-arch=sm_80", "--expt-relaxed-constexpr"]
    command += [f"-I{torch}/include", f"-I{sysconfig.get_path('include')}", "-c", "pair.cu"]
    command += ["-Xcompiler=-fPIC,-idirafter/usr/include"]  # for Debian's pyconfig.h
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pair.cu").write_text(SOURCE)
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if process.returncode == 0:
        return None
    return (re.findall(r".*(?:error|fatal).*", process.stdout + process.stderr) or [process.stderr])[0]
