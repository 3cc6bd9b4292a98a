// The CPU back end. No two tasks write to the same place, so it needs no atomics and its sums have a fixed order.
#include <algorithm>
#include <cstdint>
#include <functional>

#include "backend.h"
#include "cuext/parallel.h"
#include "level.h"
#include "point.h"

namespace cuext::hash_encoder {
namespace {

constexpr int64_t kPointsPerBlock = 512;

// Calls task(begin, end) for blocks of points, for work that writes only to its own points.
void for_each_block(const Batch& batch, int threads, const std::function<void(int64_t, int64_t)>& task) {
  parallel_for((batch.count + kPointsPerBlock - 1) / kPointsPerBlock, threads, [&](int64_t block) {
    task(block * kPointsPerBlock, std::min((block + 1) * kPointsPerBlock, batch.count));
  });
}

// Calls task(level) for each level, for work that writes only to its level's rows.
void for_each_level(const Grid& grid, const Batch& batch, int threads, const std::function<void(int)>& task) {
  const bool worth_threads = batch.count > kPointsPerBlock;
  parallel_for(grid.levels, worth_threads ? threads : 1, [&](int64_t index) { task(static_cast<int>(index)); });
}

}  // namespace

void CpuBackend::encode(const Grid& grid, const Batch& batch, const void* table, void* features) const {
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    for_each_block(batch, threads_, [&](int64_t begin, int64_t end) {
      constexpr int D = decltype(dims)::value;
      for (int index = 0; index < grid.levels; ++index) {
        const Level<D> level(grid, index);
        for (int64_t i = begin; i < end; ++i) {
          encode_point(level, batch.points + i * D, static_cast<const T*>(table),
                       static_cast<T*>(features) + feature_entry(grid, i, index));
        }
      }
    });
  });
}

void CpuBackend::add_table_gradient(const Grid& grid, const Batch& batch, const void* grad_features,
                                    float* grad_table) const {
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    for_each_level(grid, batch, threads_, [&](int index) {
      constexpr int D = decltype(dims)::value;
      const Level<D> level(grid, index);
      for (int64_t i = 0; i < batch.count; ++i) {
        scatter_point(level, batch.points + i * D, static_cast<const T*>(grad_features) + feature_entry(grid, i, index),
                      0, grid.channels, grad_table);
      }
    });
  });
}

void CpuBackend::point_gradient(const Grid& grid, const Batch& batch, const void* table, const void* grad_features,
                                float* grad_points) const {
  dispatch(grid, batch, [&](auto dims, auto tag) {
    using T = typename decltype(tag)::type;
    for_each_block(batch, threads_, [&](int64_t begin, int64_t end) {
      constexpr int D = decltype(dims)::value;
      std::fill(grad_points + begin * D, grad_points + end * D, 0.0F);
      for (int index = 0; index < grid.levels; ++index) {
        const Level<D> level(grid, index);
        for (int64_t i = begin; i < end; ++i) {
          differentiate_point(level, batch.points + i * D, static_cast<const T*>(table),
                              static_cast<const T*>(grad_features) + feature_entry(grid, i, index),
                              grad_points + i * D);
        }
      }
    });
  });
}

void CpuBackend::add_variation_gradient(const Grid& grid, const Batch& batch, const float* table, float weight,
                                        float* grad_table) const {
  dispatch_dims(grid.dims, [&](auto dims) {
    for_each_level(grid, batch, threads_, [&](int index) {
      constexpr int D = decltype(dims)::value;
      const Level<D> level(grid, index);
      for (int64_t i = 0; i < batch.count; ++i) {
        add_variation_at_point(level, batch.points + i * D, table, weight, grad_table);
      }
    });
  });
}

}  // namespace cuext::hash_encoder
