"""An extension whose kernels go wrong on demand. A comment marks each line that `cuext debug` must name."""

import projects

HELPERS = """\
#pragma once
__device__ inline void tally(float* bins, int bin) {
  atomicAdd(bins + bin, 1.0f);  // atomic
}
__device__ inline float checked(const float* in, int i, int limit) {
  assert(i < limit);  // assertion
  return in[i];
}
"""

KERNELS = """\
#include <cassert>
#include <cstdint>
#include "helpers.cuh"

namespace demo {
template <typename T>
__global__ void copy_kernel(const T* in, T* out, int count, int64_t stride) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const T value = in[i];  // read
  out[i * stride] = value;  // write
}
}  // namespace demo

namespace {
__global__ void tally_kernel(float* bins, int bin) {
  tally(bins, bin);  // caller
}
}  // namespace

extern "C" __global__ void shared_kernel(float* out, int slot) {
  extern __shared__ float tile[];
  tile[slot] = out[0];  // shared
  __syncthreads();
  out[0] = tile[0];
}

__global__ void wide_kernel(float4* out) {
  out[0] = make_float4(1, 2, 3, 4);  // misaligned
}

__global__ void guarded_kernel(float* x, int limit) { x[0] = checked(x, threadIdx.x, limit); }

__global__ void trap_kernel(float* x) {
  if (x[0] == 0) __trap();  // trap
}

void launch_copy(const float* in, float* out, int count, int64_t stride) {
  demo::copy_kernel<<<(count + 63) / 64, 64>>>(in, out, count, stride);
}

void launch_other(int which, float* x, int number) {
  if (which == 0) tally_kernel<<<1, 1>>>(x, number);
  if (which == 1) shared_kernel<<<1, 1, 64>>>(x, number);
  if (which == 2) wide_kernel<<<1, 1>>>(reinterpret_cast<float4*>(x + number));
  if (which == 3) guarded_kernel<<<8, 128>>>(x, number);
  if (which == 4) trap_kernel<<<1, 1>>>(x);
}
"""

BINDING = """\
#include <torch/extension.h>
void launch_copy(const float* in, float* out, int count, int64_t stride);
void launch_other(int which, float* x, int number);

struct Filler {
  void fill(torch::Tensor x, int bin) { launch_other(0, x.data_ptr<float>(), bin); }
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("copy", [](torch::Tensor in, torch::Tensor out, int count, int64_t stride) {
    launch_copy(in.data_ptr<float>(), out.data_ptr<float>(), count, stride);
  }, py::arg("source"), py::arg("out"), py::arg("count"), py::arg("stride") = 1);
  m.def("other", [](int which, torch::Tensor x, int number) { launch_other(which, x.data_ptr<float>(), number); });
  m.def("leave", [](int status) { std::exit(status); });
  m.def("refuse", [] { TORCH_CHECK(false, "no such shape"); });
  py::class_<Filler>(m, "Filler").def(py::init<>()).def("fill", &Filler::fill);
}
"""

PACKAGE = """\
import torch
from . import _C

class Copy(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        out = gradient.new_empty(len(gradient) - 1)
        _C.copy(gradient.contiguous(), out, len(gradient))  # backward
        return gradient
"""

SOURCES = ["src/kernels.cu", "src/binding.cpp"]


def project(folder):
    setup = projects.setup_py(SOURCES, "faulty._C", name="faulty", setup="packages=['faulty']")
    files = {"src/kernels.cu": KERNELS, "src/helpers.cuh": HELPERS, "src/binding.cpp": BINDING}
    return projects.write(folder, {**files, "faulty/__init__.py": PACKAGE, "setup.py": setup})


def marked(folder, mark):
    """Return the file and the line that end in this comment."""
    (place,) = (
        (str(file), number)
        for file in [*folder.glob("src/*"), *folder.glob("faulty/*.py")]
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if line.endswith((f"// {mark}", f"# {mark}"))
    )
    return place


def script(folder, *lines):
    """Return a script whose own lines start at 3."""
    start = ["import torch, faulty; from faulty import _C", "def zeros(n): return torch.zeros(n, device='cuda')"]
    return projects.write(folder, {"train.py": "\n".join([*start, *lines, ""])}) / "train.py"


def debug(env, *arguments, options=(), **keywords):
    return env.report(["cuext", "debug", "--json", *options, "--", *arguments], **keywords)
