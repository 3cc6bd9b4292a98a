"""Small projects with the traits of research repositories."""

import textwrap

SETUP = """\
import os
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

here = os.path.dirname(os.path.abspath(__file__))
{before}
setup(
    name={name!r},
    ext_modules=[CUDAExtension({module!r}, {sources}, {extension})],
    cmdclass={{"build_ext": {command}}},
    {setup}
)
"""

# Python's C API alone: it compiles in a second, where torch's headers take a quarter of a minute.
PLAIN_BINDING = """\
#include <Python.h>
#define JOIN(a, b) a##b
#define ENTRY(name) JOIN(PyInit_, name)
#ifndef LABEL
#define LABEL ""
#endif
int answer();
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plain", nullptr, -1};
PyMODINIT_FUNC ENTRY(TORCH_EXTENSION_NAME)() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "answer", answer());
  PyModule_AddStringConstant(module, "label", LABEL);
  return module;
}
"""

PLAIN_KERNEL = """\
#include "answer.h"
__global__ void fill(int* out) { *out = ANSWER; }
int answer() { return ANSWER; }
"""

# An answer.h that, from gcc 13, needs functions which gcc 12's libstdc++ lacks; and throws across the two.
NEEDS_NEW_LIBSTDCXX = """\
#include <iostream>
#include <stdexcept>
#include <string>
__host__ __device__ inline int parsed() {
#ifndef __CUDA_ARCH__
  try {
    std::stoi("none");
  } catch (const std::invalid_argument&) {
    std::string text = "40";
    return std::stoi(text.replace(1, 1, std::to_string(std::cout.good() + 1)));
  }
#endif
  return 0;
}
#define ANSWER parsed()
"""

TORCH_KERNEL = """\
#include <ATen/cuda/CUDAContext.h>
#include <torch/extension.h>

template <typename T>
__global__ void twice_kernel(const T* in, T* out, int64_t count) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 2 * in[i];
}

torch::Tensor twice(torch::Tensor x) {
  TORCH_CHECK(x.is_cuda(), "x must be a CUDA tensor");
  auto out = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] {
    twice_kernel<<<(x.numel() + 127) / 128, 128, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), x.numel());
  });
  return out;
}
"""

# Each function is a way in which a stand-in for torch's headers could compile and yet behave differently.
TORCH_BINDING = """\
#include <torch/extension.h>
using namespace torch::indexing;

torch::Tensor twice(torch::Tensor x);

struct Triple : torch::autograd::Function<Triple> {
  static torch::Tensor forward(torch::autograd::AutogradContext*, torch::Tensor x) { return x * 3; }
  static torch::autograd::tensor_list backward(torch::autograd::AutogradContext*, torch::autograd::tensor_list g) {
    return {g[0] * 3};
  }
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("twice", &twice);
  m.def("leaf", [] { return torch::full({2}, 1.5, torch::dtype(torch::kFloat32).requires_grad(true)); });
  m.def("literal", [] { return torch::tensor({{1, 2}, {3, 4}}); });
  m.def("unqualified", [](torch::Tensor x) { return abs(x) + exp(x * 0); });
  m.def("row", [](torch::Tensor x) { return x.index({0, Slice()}); });
  m.def("casters", [](std::vector<torch::Tensor> xs, c10::optional<torch::Tensor> y, at::Device device) {
    return std::make_tuple(torch::cat(xs), y.has_value(), device);
  });
  m.def("triple", [](torch::Tensor x) { return Triple::apply(x); });
  m.def("detached", [](torch::Tensor x) { torch::NoGradGuard guard; return x * 2; });
}
"""

TORCH_CALLS = """[
    m.leaf().requires_grad,
    m.literal().dtype,
    m.unqualified(torch.tensor([-0.5])).tolist(),
    m.row(torch.eye(2)).tolist(),
    m.casters([torch.ones(1), torch.zeros(1)], None, torch.device("cpu")),
    torch.autograd.grad(m.triple(x := torch.ones(1, requires_grad=True)), x)[0].item(),
    m.detached(x).requires_grad,
]"""
TORCH_RESULTS = "[True, torch.int64, [1.5], [1.0, 0.0], (tensor([1., 0.]), False, device(type='cpu')), 3.0, False]"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def setup_py(sources, module, name="demo", before="", extension="", setup="", command="BuildExtension"):
    return SETUP.format(
        name=name,
        module=module,
        sources=sources,
        before=textwrap.dedent(before),
        extension=extension,
        setup=setup,
        command=command,
    )


def plain(folder, module="_demo", sources=("src/binding.cpp", "src/kernel.cu"), answer=42, **parts):
    """A CUDAExtension that includes no torch header, and has the attributes `answer` and `label`."""
    files = {
        "src/binding.cpp": PLAIN_BINDING,
        "src/kernel.cu": PLAIN_KERNEL,
        "setup.py": setup_py(list(sources), module, **parts),
    }
    return set_answer(write(folder, files), answer)


def packaged(folder, setup="", **parts):
    """The same inside a Python package, as demo._C."""
    write(folder, {"demo/__init__.py": "from ._C import answer\n"})
    return plain(folder, "demo._C", setup=f"packages=['demo'], {setup}", **parts)


def set_answer(folder, answer):
    return write(folder, {"src/answer.h": f"#define ANSWER {answer}\n"})


def with_torch(folder):
    """A pybind11 extension with a kernel that, like many of its age, pins C++14 and gives absolute paths."""
    setup = setup_py(
        '[os.path.join(here, "src", name) for name in ("twice.cu", "binding.cpp")]',
        "_twice",
        extension='extra_compile_args={"cxx": ["-O3", "-std=c++14"], "nvcc": ["-O3", "-std=c++14"]}',
    )
    return write(folder, {"src/twice.cu": TORCH_KERNEL, "src/binding.cpp": TORCH_BINDING, "setup.py": setup})


# The same kinds of trap, in a file that the core headers serve, and with no kernel: so the host compiler gets it.
CORE_SOURCE = """\
#include <torch/serialize/tensor.h>
#include <torch/extension.h>
#include <c10/cuda/CUDAGuard.h>
#if __has_include(<c10/no_such_header.h>) || !__has_include(<ATen/ops/cumsum.h>)
#error __has_include has changed its answer
#endif
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("leaf", [] { return torch::full({2}, 1.5, torch::dtype(torch::kFloat32).requires_grad(true)); });
  m.def("plain", [] { return at::full({2}, 1.5); });
  m.def("overloads", [] { return std::make_tuple(abs(-0.5), sizeof(sqrt(2.0f)), sizeof(floor(2.0f))); });
  m.def("operators", [](torch::Tensor x) { return exp(x * 0) + 1 - (x > 0).to(torch::kInt); });
  m.def("printed", [](torch::Tensor x) { return c10::str(x.sizes(), x.scalar_type(), device_of(x)->str()); });
  m.def("casters", [](std::vector<torch::Tensor> xs, c10::optional<torch::Tensor> y, at::Device device) {
    return std::make_tuple(xs.size(), y.has_value(), device);
  });
  m.def("asserts", [] {
#ifdef NDEBUG
    return false;
#else
    return true;
#endif
  });
  m.def("checks", [](torch::Tensor x) {
    at::checkDim("checks", at::TensorArg{x, "x", 1}, 2);
    return at::globalContext().deterministicAlgorithms();
  });
  m.attr("version") = TORCH_VERSION_MAJOR;
}
"""
CORE_CALLS = """[
    m.leaf().requires_grad,
    m.plain().requires_grad,
    m.overloads(),
    m.operators(torch.tensor([-1.0, 1.0])).tolist(),
    m.printed(torch.eye(2)),
    m.casters([torch.ones(1)], None, torch.device("cpu")),
    m.asserts(),
    m.checks(torch.eye(2)),
    m.version == int(torch.__version__.split(".")[0]),
]"""
CORE_RESULTS = (
    "[True, False, (0.5, 4, 4), [2.0, 1.0], '[2, 2]Floatcpu', (1, False, device(type='cpu')), True, False, True]"
)

AGED_KERNEL = """\
#include <torch/extension.h>
#include <THC/THC.h>
#include "checks.h"
extern THCState* state;

namespace {
__device__ int offset = 1;
template <typename T>
__global__ void shift_kernel(T* x, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) x[i] += offset;
}
}  // namespace

void shift(at::Tensor x) {
  CHECK_CUDA(x);
  void* scratch = THCudaMalloc(state,
                               x.numel());
  AT_DISPATCH_FLOATING_TYPES(x.type(), "shift", [&] {
    shift_kernel<<<THCCeilDiv((int)x.numel(), 64), 64, 0, THCState_getCurrentStream(state)>>>(
        x.data_ptr<scalar_t>(), x.numel());
  });
  THCudaFree(state, scratch);
  THCudaCheck(cudaGetLastError());
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("shift", &shift);
  m.attr("line") = __LINE__;
}
"""

AGED_CUB = """\
#include <cub/device/device_reduce.cuh>
#include <cub/iterator/counting_input_iterator.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
struct Square {
  __host__ __device__ int operator()(int x) const { return x * x; }
};
// The sum of the squares below 5, or -1 without a GPU.
int answer() {
  using Counter = cub::CountingInputIterator<int>;
  cub::TransformInputIterator<int, Square, Counter> squares(Counter(0), Square());
  int* memory = nullptr;
  if (cudaMalloc(&memory, 1 << 16) != cudaSuccess) return -1;
  size_t bytes = 1 << 15;
  cub::DeviceReduce::Reduce(memory + 256, bytes, squares, memory, 5, cub::Sum(), 0);
  int sum = 0;
  cudaMemcpy(&sum, memory, sizeof sum, cudaMemcpyDeviceToHost);
  return sum;
}
"""

JIT_BACKEND = """\
import os
from torch.utils.cpp_extension import load

here = os.path.dirname(os.path.abspath(__file__))
backend = load(
    name={module!r},
    sources=[os.path.join(here, "src", name) for name in ("binding.cpp", "kernel.cu")],
    extra_cflags=["-O3 -std=c++14", r'-DLABEL=\\"jit\\"'],
    extra_cuda_cflags=["-std=c++14", "-gencode=arch=compute_30,code=sm_30"],
)
"""

CMAKE_SETUP = """\
import os, subprocess, sysconfig
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    def build_extension(self, extension):
        out = os.path.abspath(os.path.dirname(self.get_ext_fullpath(extension.name)))
        options = ["-DCMAKE_LIBRARY_OUTPUT_DIRECTORY=" + out, "-DINCLUDE=" + sysconfig.get_path("include")]
        subprocess.check_call(["cmake", "-GNinja", "-S", ".", "-B", self.build_temp, *options])
        subprocess.check_call(["cmake", "--build", self.build_temp])

setup(name="demo", ext_modules=[Extension("_demo", sources=[])], cmdclass={"build_ext": Build})  # CUDA
"""

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.4)
project(demo CXX)
find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS -std=c++11 -gencode arch=compute_30,code=sm_30)
include_directories(${INCLUDE})
add_definitions(-DTORCH_EXTENSION_NAME=_demo)
cuda_add_library(_demo MODULE src/binding.cpp src/kernel.cu)
set_target_properties(_demo PROPERTIES PREFIX "")
"""


def core(folder):
    return write(folder, {"core.cu": CORE_SOURCE, "setup.py": setup_py(["core.cu"], "_core", name="core")})


def aged(folder):
    """Written for torch 1.4 and CUDA 10, with a header in Windows' line ends above the project's folder."""
    flags = '["-std=c++14", "-gencode", "arch=compute_30,code=sm_30"]'
    extension = f'include_dirs=[os.path.join(here, "../common")], extra_compile_args={{"cxx": [], "nvcc": {flags}}}'
    write(
        folder,
        {
            "ext/shift.cu": AGED_KERNEL,
            "ext/setup.py": setup_py(["shift.cu"], "_aged", name="aged", extension=extension),
        },
    )
    (folder / "common").mkdir()
    (folder / "common/checks.h").write_bytes(
        b'#define CHECK_CUDA(x) \\\r\n  AT_CHECK(x.is_cuda(), #x " is on the CPU")'
    )
    return folder


def with_cub(folder):
    return write(plain(folder), {"src/kernel.cu": AGED_CUB})


def jit(folder, module="_jit", answer=42):
    """A package that has no setup.py, and compiles when it is imported."""
    (plain(folder, answer=answer) / "setup.py").unlink()
    files = {"backend.py": JIT_BACKEND.format(module=module), "__init__.py": "from .backend import backend\n"}
    return write(folder, files)


def with_own_cmake(folder, answer=42):
    """Its setup.py runs CMake, whose old FindCUDA gives nvcc a standard and an arch that it no longer takes."""
    header = f"#include <thrust/version.h>\n#define ANSWER {answer}\n"
    return write(plain(folder), {"setup.py": CMAKE_SETUP, "CMakeLists.txt": CMAKE_LISTS, "src/answer.h": header})
