// Kernels that give each ray a warp. Every function here must be called by all 32 lanes.
#pragma once

#include <cstdint>

namespace cuext::ray_marching {

constexpr int kLanes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

// Few, because a block holds its place on the multiprocessor until its longest ray is done.
constexpr int kWarpsInBlock = 2;
constexpr int kWarpBlock = kWarpsInBlock * kLanes;

inline unsigned blocks_for(int64_t items, int64_t items_in_block) {
  return static_cast<unsigned>((items + items_in_block - 1) / items_in_block);
}

__device__ __forceinline__ int lane() { return threadIdx.x % kLanes; }
__device__ __forceinline__ unsigned earlier_lanes() { return (1U << lane()) - 1; }
__device__ __forceinline__ int64_t warp_index() { return int64_t{blockIdx.x} * kWarpsInBlock + threadIdx.x / kLanes; }

template <typename T>
__device__ __forceinline__ T from_lane(T value, int source) {
  return __shfl_sync(kAllLanes, value, source);
}

// The value in the last of `lanes`, or `otherwise` if there are none. Each lane may ask about other lanes.
template <typename T>
__device__ __forceinline__ T from_last_of(unsigned lanes, T value, T otherwise) {
  const T found = from_lane(value, kLanes - 1 - __clz(lanes));
  return lanes != 0 ? found : otherwise;
}

template <typename T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

// Over this lane and the earlier ones.
template <typename T>
__device__ __forceinline__ T prefix_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const T other = __shfl_up_sync(kAllLanes, value, distance);
    if (lane() >= distance) value += other;
  }
  return value;
}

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
