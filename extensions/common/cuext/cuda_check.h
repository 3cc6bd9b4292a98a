// Turns a CUDA failure into an exception that names the file, the line and the call.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace cuext {

inline void check_cuda(cudaError_t status, const char* call, const char* file, int line) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + call + " failed with " +
                           cudaGetErrorName(status) + ": " + cudaGetErrorString(status));
}

}  // namespace cuext

// Wraps a kernel launch. It catches a launch that could not start; it does not wait for the kernel.
// Variadic, because a launch has commas outside parentheses.
#define CUEXT_CHECKED_LAUNCH(...)                                              \
  do {                                                                         \
    __VA_ARGS__;                                                               \
    ::cuext::check_cuda(cudaGetLastError(), #__VA_ARGS__, __FILE__, __LINE__); \
  } while (false)

// Wraps a call that returns a cudaError_t.
#define CUEXT_CHECKED_CALL(...) ::cuext::check_cuda(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
