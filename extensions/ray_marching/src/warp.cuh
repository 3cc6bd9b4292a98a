// Kernels that give each ray a warp. Every function here must be called by all 32 lanes.
#pragma once

#include <cstdint>

#include "cuext/lanes.cuh"

namespace cuext::ray_marching {

// Few, because a block holds its place on the multiprocessor until its longest ray is done.
constexpr int kWarpsInBlock = 2;
constexpr int kWarpBlock = kWarpsInBlock * kLanes;

__device__ __forceinline__ int64_t warp_index() { return int64_t{blockIdx.x} * kWarpsInBlock + threadIdx.x / kLanes; }

// The value in the last of `lanes`, or `otherwise` if there are none. Each lane may ask about other lanes.
template <typename T>
__device__ __forceinline__ T from_last_of(unsigned lanes, T value, T otherwise) {
  const T found = from_lane(value, kLanes - 1 - __clz(lanes));
  return lanes != 0 ? found : otherwise;
}

// Over this lane and the earlier ones.
template <typename T>
__device__ __forceinline__ T prefix_product(T value) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const T other = __shfl_up_sync(kAllLanes, value, distance);
    if (lane() >= distance) value *= other;
  }
  return value;
}

// Returns `total` plus the values of the later lanes, and adds those of all lanes to `total`.
template <typename T>
__device__ __forceinline__ T sum_of_later_lanes(T value, T& total) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const T other = __shfl_down_sync(kAllLanes, value, distance);
    if (lane() + distance < kLanes) value += other;
  }
  const T later = __shfl_down_sync(kAllLanes, value, 1);
  const T result = lane() + 1 < kLanes ? total + later : total;
  total += from_lane(value, 0);
  return result;
}

}  // namespace cuext::ray_marching
