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


def doctor_says(nvcc, compiler, torch):
    """Return the id of what rules the pair out, or None."""
    command = [
        BINARY,
        "doctor",
        "--json",
        "--arch=8.0",
        "--nvcc",
        nvcc,
        "--host-compiler",
        compiler,
        "--libtorch",
        torch,
    ]
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    return None if report["pairing"] else report["findings"][0]["id"]


def compile_says(nvcc, compiler, torch):
    """Return the standard in which the source compiles, or None and the first error."""
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pair.cu").write_text(SOURCE)
        for standard in (17, 20):
            command = [nvcc, "-ccbin", compiler, f"-std=c++{standard}", "-arch=sm_80", "--expt-relaxed-constexpr"]
            command += [f"-I{torch}/include", f"-I{sysconfig.get_path('include')}", "-c", "pair.cu"]
            command += ["-Xcompiler=-fPIC,-idirafter/usr/include"]  # for Debian's pyconfig.h
            process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if process.returncode == 0:
                return standard, ""
            errors += re.findall(r".*(?:error|fatal).*", process.stdout + process.stderr) or [process.stderr]
    return None, errors[0]
