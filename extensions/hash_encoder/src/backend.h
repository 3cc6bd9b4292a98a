// What the binding asks of a back end, in plain types.
//
// The binding has checked every argument: arrays are contiguous and on the back end's device, there is at least one
// point, and each level owns at least one row of the table.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <type_traits>

#include "cuext/scalar.h"

namespace cuext::hash_encoder {

constexpr int kMaxDims = 5;
constexpr int kMaxLevels = 128;

// Travels by value as a kernel argument, so the GPU reads only offsets that the host has checked.
struct Grid {
  int dims;
  int levels;
  int channels;
  float log2_scale;  // of the ratio between one level's resolution and the one before
  float base_resolution;
  bool tiled;
  bool align_corners;
  bool smoothstep;
  int64_t offsets[kMaxLevels + 1];  // level l owns rows offsets[l] up to offsets[l + 1]
};

struct Batch {
  const float* points;  // [count, dims]
  int64_t count;
  Dtype dtype;  // of every array below that is passed as void*
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Fills features [count, levels, channels] from table [rows, channels].
  virtual void encode(const Grid& grid, const Batch& batch, const void* table, void* features) const = 0;

  // Adds to grad_table [rows, channels], given grad_features [count, levels, channels].
  virtual void add_table_gradient(const Grid& grid, const Batch& batch, const void* grad_features,
                                  float* grad_table) const = 0;

  // Fills grad_points [count, dims].
  virtual void point_gradient(const Grid& grid, const Batch& batch, const void* table, const void* grad_features,
                              float* grad_points) const = 0;

  // Adds the gradient of the total variation at the points to grad_table [rows, channels].
  virtual void add_variation_gradient(const Grid& grid, const Batch& batch, const float* table, float weight,
                                      float* grad_table) const = 0;
};

// Results do not depend on the number of threads.
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  void encode(const Grid&, const Batch&, const void*, void*) const override;
  void add_table_gradient(const Grid&, const Batch&, const void*, float*) const override;
  void point_gradient(const Grid&, const Batch&, const void*, const void*, float*) const override;
  void add_variation_gradient(const Grid&, const Batch&, const float*, float, float*) const override;

 private:
  int threads_;
};

// Queues work on `stream`, which must belong to the current device, and never waits for it.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(cudaStream_t stream) : stream_(stream) {}

  void encode(const Grid&, const Batch&, const void*, void*) const override;
  void add_table_gradient(const Grid&, const Batch&, const void*, float*) const override;
  void point_gradient(const Grid&, const Batch&, const void*, const void*, float*) const override;
  void add_variation_gradient(const Grid&, const Batch&, const float*, float, float*) const override;

 private:
  cudaStream_t stream_;
};

// Calls body(std::integral_constant<int, dims>{}).
template <int D = 1, typename Body>
void dispatch_dims(int dims, const Body& body) {
  if (dims == D) {
    body(std::integral_constant<int, D>{});
  } else if constexpr (D < kMaxDims) {
    dispatch_dims<D + 1>(dims, body);
  }
}

// Calls body(std::integral_constant<int, dims>{}, TypeTag<T>{}). Nothing else is a template parameter, since each
// one multiplies the build time.
template <typename Body>
void dispatch(const Grid& grid, const Batch& batch, const Body& body) {
  dispatch_dims(grid.dims, [&](auto dims) { dispatch_dtype(batch.dtype, [&](auto tag) { body(dims, tag); }); });
}

}  // namespace cuext::hash_encoder
