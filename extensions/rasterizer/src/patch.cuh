// A warp's share of a tile: a patch of 8 x 4 pixels, with a lane for each.
//
// The lanes test 32 of the tile's splats against the patch at once, and then all go through the few that reach it.
// Warps never wait for each other.
#pragma once

#include "coverage.h"
#include "cuext/lanes.cuh"

namespace cuext::rasterizer {

constexpr int kPatchWidth = 8;
constexpr int kPatchHeight = 4;
constexpr int kTileThreads = kTileSide * kTileSide;

// What a pixel needs of a splat, for kWidth of the channels.
template <int kWidth>
struct alignas(16) Staged {
  float x;
  float y;
  float xx;
  float xy;
  float yy;
  float opacity;
  int place;
  int id;
  float values[kWidth <= 4 ? 4 : kWidth];
};

struct Patch {
  int left;
  int top;
  int x;
  int y;
  bool inside;
  int64_t pixel;

  __device__ __forceinline__ explicit Patch(Screen screen) {
    constexpr int kAcross = kTileSide / kPatchWidth;
    const int warp = threadIdx.x / kLanes;
    left = blockIdx.x % screen.columns() * kTileSide + warp % kAcross * kPatchWidth;
    top = blockIdx.x / screen.columns() * kTileSide + warp / kAcross * kPatchHeight;
    x = left + lane() % kPatchWidth;
    y = top + lane() / kPatchWidth;
    inside = x < screen.width && y < screen.height;
    pixel = int64_t{y} * screen.width + x;
  }

  // Each lane that has one offers the splat at its `place`. Those that reach the patch are put into `slots` in the
  // lanes' order, with the channels from `first`. Returns how many.
  template <int kWidth>
  __device__ __forceinline__ int stage(const Blend<float>& job, bool has_one, int place, int first,
                                       Staged<kWidth>* slots) const {
    const int id = has_one ? job.bins.ids[place] : 0;
    const Splat<float> splat = has_one ? job.splats[id] : Splat<float>{};
    const bool reaches =
        has_one && reaches_box<float>(splat, left, top, left + kPatchWidth - 1, top + kPatchHeight - 1);
    const unsigned reaching = __ballot_sync(kAllLanes, reaches);
    __syncwarp();
    if (reaches) {
      Staged<kWidth> staged{splat.x, splat.y, splat.xx, splat.xy, splat.yy, splat.opacity, place, id, {}};
      const float* values = job.values + int64_t{id} * job.channels.stride() + first;
#pragma unroll
      for (int at = 0; at < kWidth; at += 4) {
        *reinterpret_cast<float4*>(staged.values + at) = *reinterpret_cast<const float4*>(values + at);
      }
      slots[__popc(reaching & earlier_lanes())] = staged;
    }
    __syncwarp();
    return __popc(reaching);
  }
};

// Sums each of N terms over the warp, and leaves each sum in a lane of its own. At every step the lanes split the terms
// between two halves, so it takes about N exchanges in all, where N sums one by one take 5 N.
template <int N, int kBit = kLanes / 2>
struct Spread {
  static constexpr int kHalf = (N + 1) / 2;

  // The term whose sum this lane gets, or at least N if none.
  __device__ __forceinline__ static int term() {
    if constexpr (kBit == 0) {
      static_assert(N == 1);
      return 0;
    } else {
      const int within = Spread<kHalf, kBit / 2>::term();
      return within >= kHalf ? N : (lane() & kBit) != 0 ? kHalf + within : within;
    }
  }

  __device__ __forceinline__ static float sum(const float (&terms)[N]) {
    if constexpr (kBit == 0) {
      return terms[0];
    } else {
      const bool upper = (lane() & kBit) != 0;
      float kept[kHalf];
#pragma unroll
      for (int at = 0; at < kHalf; ++at) {
        if (kHalf + at < N) {
          const float high = terms[kHalf + at];
          kept[at] = (upper ? high : terms[at]) + __shfl_xor_sync(kAllLanes, upper ? terms[at] : high, kBit);
        } else {
          kept[at] = terms[at] + __shfl_xor_sync(kAllLanes, terms[at], kBit);
        }
      }
      return Spread<kHalf, kBit / 2>::sum(kept);
    }
  }
};

}  // namespace cuext::rasterizer
