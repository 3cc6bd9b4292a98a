// What a pairing must compile and link. Known-bad pairings fail inside these standard headers.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <sys/stat.h>  // as Python.h does; it brings in the kernel's headers

#include <chrono>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <string>

// torch's headers need Thrust, which is a package of its own.
#if !__has_include(<thrust/complex.h>)
#include <thrust/complex.h>
#endif
#if __has_include(<cuda/std/version>)
#include <cuda/std/version>
#endif

__global__ void scale(float* values, float factor) { values[threadIdx.x] *= std::sqrt(factor); }

std::string launch(float* values, const std::function<float()>& factor) {
  const auto started = std::chrono::steady_clock::now();
  scale<<<1, 32>>>(values, factor());
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  return cudaGetErrorString(cudaGetLastError()) + std::to_string(elapsed.count());
}
