// The CUDA back end. blockIdx.y picks the level, so that blocks which run together read rows that fit in the cache.
#include <algorithm>
#include <cstdint>

#include "backend.h"
#include "cuext/cuda_check.h"
#include "level.h"
#include "point.h"

namespace cuext::hash_encoder {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMaxBlocks = 1 << 16;  // Beyond this, each thread takes several items.

// The levels whose features fill a sector, at the usual two channels.
template <typename T>
constexpr int kLevelGroup = 32 / (2 * sizeof(T));

dim3 blocks_for(int64_t items, int layers) {
  return {static_cast<unsigned>(std::min((items + kThreads - 1) / kThreads, kMaxBlocks)),
          static_cast<unsigned>(layers)};
}

__device__ int64_t first_item() { return static_cast<int64_t>(blockIdx.x) * kThreads + threadIdx.x; }
__device__ int64_t item_step() { return static_cast<int64_t>(gridDim.x) * kThreads; }

// Neighbouring threads take kLevelGroup levels of one point. With one level at a time, each would write a fraction of
// a 32-byte memory sector, and those partial writes would take longer than reading the table.
template <int D, typename T>
__global__ void __launch_bounds__(kThreads)
    encode_kernel(const Grid grid, const Batch batch, const T* __restrict__ table, T* __restrict__ features) {
  const int index = static_cast<int>(blockIdx.y * kLevelGroup<T> + threadIdx.x % kLevelGroup<T>);
  if (index >= grid.levels) return;
  const Level<D> level(grid, index);
  for (int64_t i = first_item() / kLevelGroup<T>; i < batch.count; i += item_step() / kLevelGroup<T>) {
    encode_point(level, batch.points + i * D, table, features + feature_entry(grid, i, index));
  }
}

// A thread per point and channel: a row's atomics then come from neighbouring threads and share a memory transaction.
template <int D, typename T>
__global__ void __launch_bounds__(kThreads)
    table_gradient_kernel(const Grid grid, const Batch batch, const T* __restrict__ grad_features, float* grad_table) {
  const int index = static_cast<int>(blockIdx.y);
  const Level<D> level(grid, index);
  for (int64_t item = first_item(); item < batch.count * grid.channels; item += item_step()) {
    const int64_t i = item / grid.channels;
    const int channel = static_cast<int>(item - i * grid.channels);
    scatter_point(level, batch.points + i * D, grad_features + feature_entry(grid, i, index), channel, channel + 1,
                  grad_table);
  }
}

// One thread sums all the levels of a point, so the result needs no atomics and is the same on every run.
template <int D, typename T>
__global__ void __launch_bounds__(kThreads)
    point_gradient_kernel(const Grid grid, const Batch batch, const T* __restrict__ table,
                          const T* __restrict__ grad_features, float* __restrict__ grad_points) {
  for (int64_t i = first_item(); i < batch.count; i += item_step()) {
    float sum[D] = {};
    for (int index = 0; index < grid.levels; ++index) {
      differentiate_point(Level<D>(grid, index), batch.points + i * D, table,
                          grad_features + feature_entry(grid, i, index), sum);
    }
    for (int axis = 0; axis < D; ++axis) grad_points[i * D + axis] = sum[axis];
  }
}

template <int D>
__global__ void __launch_bounds__(kThreads)
    variation_gradient_kernel(const Grid grid, const Batch batch, const float* __restrict__ table, float weight,
                              float* grad_table) {
  const Level<D> level(grid, static_cast<int>(blockIdx.y));
  for (int64_t i = first_item(); i < batch.count; i += item_step()) {
    add_variation_at_point(level, batch.points + i * D, table, weight, grad_table);
  }
}

}  // namespace

void CudaBackend::encode(const Grid& grid, const Batch& batch, const void* table, void* features) const {
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    const dim3 blocks = blocks_for(batch.count * kLevelGroup<T>, (grid.levels + kLevelGroup<T> - 1) / kLevelGroup<T>);
    CUEXT_CHECKED_LAUNCH(encode_kernel<decltype(dims)::value, T><<<blocks, kThreads, 0, stream_>>>(
        grid, batch, static_cast<const T*>(table), static_cast<T*>(features)));
  });
}

void CudaBackend::add_table_gradient(const Grid& grid, const Batch& batch, const void* grad_features,
                                     float* grad_table) const {
  const dim3 blocks = blocks_for(batch.count * grid.channels, grid.levels);
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    CUEXT_CHECKED_LAUNCH(table_gradient_kernel<decltype(dims)::value, T><<<blocks, kThreads, 0, stream_>>>(
        grid, batch, static_cast<const T*>(grad_features), grad_table));
  });
}

void CudaBackend::point_gradient(const Grid& grid, const Batch& batch, const void* table, const void* grad_features,
                                 float* grad_points) const {
  const dim3 blocks = blocks_for(batch.count, 1);
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    CUEXT_CHECKED_LAUNCH(point_gradient_kernel<decltype(dims)::value, T><<<blocks, kThreads, 0, stream_>>>(
        grid, batch, static_cast<const T*>(table), static_cast<const T*>(grad_features), grad_points));
  });
}

void CudaBackend::add_variation_gradient(const Grid& grid, const Batch& batch, const float* table, float weight,
                                         float* grad_table) const {
  const dim3 blocks = blocks_for(batch.count, grid.levels);
  dispatch_dims(grid.dims, [&](auto dims) {
    CUEXT_CHECKED_LAUNCH(variation_gradient_kernel<decltype(dims)::value>
                         <<<blocks, kThreads, 0, stream_>>>(grid, batch, table, weight, grad_table));
  });
}

}  // namespace cuext::hash_encoder
