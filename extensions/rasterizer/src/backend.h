// The stages, as the two back ends run them. Neither includes torch.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <limits>

#include "types.h"

namespace cuext::rasterizer {

constexpr int64_t kMaxPairs = std::numeric_limits<int32_t>::max();

// Returns that many 32-bit words on the device, which last until the operator returns.
using Allocate = std::function<int32_t*(int64_t)>;

// The pairs of a tile and a splat. If there are more than kMaxPairs, nothing but `count` is valid.
struct Pairs {
  int64_t count;
  int32_t* ids;  // from the allocator, unless there are none
};

// For float and double.
class CpuBackend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  template <typename T>
  void project(const Projection<T>& job, int32_t* radii) const;
  template <typename T>
  Pairs bin(const Projection<T>& job, const int32_t* radii, int32_t* starts, const Allocate& allocate) const;
  template <typename T>
  void blend(const Blend<T>& job, const Planes<T>& images, const Contributors<T>& contributors) const;
  // Fills `sums`, which has a row for each of the `count` splats.
  template <typename T>
  void blend_backward(const Blend<T>& job, const Planes<const T>& upstream, int count, T* sums) const;
  template <typename T>
  void project_backward(const Projection<T>& job, const T* sums, const SceneGradient<T>& result) const;
  template <typename T>
  void camera_backward(const Projection<T>& job, const T* sums, CameraGradient result) const;

 private:
  int threads_;
};

// For float. Only bin() waits for the GPU.
class CudaBackend {
 public:
  explicit CudaBackend(cudaStream_t stream) : stream_(stream) {}

  void project(const Projection<float>& job, int32_t* radii) const;
  Pairs bin(const Projection<float>& job, const int32_t* radii, int32_t* starts, const Allocate& allocate) const;
  void blend(const Blend<float>& job, const Planes<float>& images, const Contributors<float>& contributors) const;
  void blend_backward(const Blend<float>& job, const Planes<const float>& upstream, int count, float* sums) const;
  void project_backward(const Projection<float>& job, const float* sums, const SceneGradient<float>& result) const;
  void camera_backward(const Projection<float>& job, const float* sums, CameraGradient result) const;

 private:
  cudaStream_t stream_;
};

}  // namespace cuext::rasterizer
