// Warps of one-dimensional blocks. A function that exchanges values must be called by all 32 lanes.
#pragma once

#include <cstdint>

namespace cuext {

constexpr int kLanes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFFU;

inline unsigned blocks_for(int64_t items, int64_t items_in_block) {
  return static_cast<unsigned>((items + items_in_block - 1) / items_in_block);
}

__device__ __forceinline__ int lane() { return threadIdx.x % kLanes; }
__device__ __forceinline__ unsigned earlier_lanes() { return (1U << lane()) - 1; }

template <typename T>
__device__ __forceinline__ T from_lane(T value, int source) {
  return __shfl_sync(kAllLanes, value, source);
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

}  // namespace cuext
