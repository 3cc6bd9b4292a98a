// What each extension's binding.cpp needs from torch. No other file includes this one.
//
// Operators are registered with TORCH_LIBRARY and not with pybind11, whose headers would add a third to the build time.
#pragma once

// Or autograd's headers would declare every one of torch's operators.
#ifndef AT_PER_OPERATOR_HEADERS
#define AT_PER_OPERATOR_HEADERS
#endif

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <Python.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

// Each raises its Python error with the remaining arguments as the message, unless the condition holds.
#define CUEXT_REQUIRE(...) TORCH_CHECK_VALUE(__VA_ARGS__)
#define CUEXT_REQUIRE_TYPE(...) TORCH_CHECK_TYPE(__VA_ARGS__)

// Defines the Python module. It is empty: importing it loads the library, which registers the operators.
#define CUEXT_PYTHON_MODULE(name)                                                                             \
  PyMODINIT_FUNC C10_CONCATENATE(PyInit_, name)() {                                                           \
    static PyModuleDef definition{                                                                            \
        PyModuleDef_HEAD_INIT, C10_STRINGIZE(name), nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr}; \
    return PyModule_Create(&definition);                                                                      \
  }

namespace cuext {

// Requires an ordinary tensor on the device of `first`, which is the CPU or a GPU.
inline void check_tensor(const at::Tensor& tensor, const char* name, const at::Tensor& first, const char* first_name) {
  CUEXT_REQUIRE(tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested(), name,
                " must be a dense tensor");
  CUEXT_REQUIRE(tensor.is_cpu() || tensor.is_cuda(), name, " must be on the CPU or a CUDA device, not ",
                tensor.device());
  CUEXT_REQUIRE(tensor.device() == first.device(), name, " is on ", tensor.device(), ", but ", first_name, " is on ",
                first.device());
}

// Calls job(backend) with the back end for the tensor's device: on a GPU, under a guard and on the current stream.
template <typename CpuBackend, typename CudaBackend, typename Job>
void on_device_of(const at::Tensor& tensor, const Job& job) {
  if (tensor.is_cuda()) {
    const c10::DeviceGuard guard(tensor.device());
    job(CudaBackend(c10::cuda::getCurrentCUDAStream().stream()));
  } else {
    job(CpuBackend(at::get_num_threads()));
  }
}

}  // namespace cuext
