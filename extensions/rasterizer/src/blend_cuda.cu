// Blending on a GPU, with a block for each tile. Many channels are taken eight at a time: the gradient is linear in
// the upstream one, so each pass adds its share of the moments.
#include <type_traits>

#include "backend.h"
#include "blend.h"
#include "cuext/cuda_check.h"
#include "patch.cuh"

namespace cuext::rasterizer {
namespace {

template <int kWidth>
__global__ void __launch_bounds__(kTileThreads)
    blend_kernel(const Blend<float> job, const Planes<float> images, int first) {
  __shared__ Staged<kWidth> staging[kTileThreads];
  Staged<kWidth>* slots = staging + (threadIdx.x - lane());
  const Patch patch(job.screen);
  const auto x = static_cast<float>(patch.x);
  const auto y = static_cast<float>(patch.y);
  const unsigned begin = job.bins.starts[blockIdx.x];
  const unsigned limit = job.bins.starts[blockIdx.x + 1];

  Advance<float> advance{1, !patch.inside};
  float sums[kWidth] = {};
  int last = static_cast<int>(begin) - 1;
  for (unsigned base = begin; base < limit && !__all_sync(kAllLanes, advance.ended); base += kLanes) {
    const int count = patch.stage(job, base + lane() < limit, base + lane(), first, slots);
    for (int slot = 0; slot < count; ++slot) {
      const Staged<kWidth> splat = slots[slot];
      const float weight = advance.take(Hit<float>(splat, x, y));
      if (weight == 0) continue;
#pragma unroll
      for (int at = 0; at < kWidth; ++at) sums[at] += weight * splat.values[at];
      last = splat.place;
    }
  }

  if (!patch.inside) return;
#pragma unroll
  for (int at = 0; at < kWidth; ++at) {
    float* plane = images.of(first + at, job.channels, job.screen);
    if (plane != nullptr) plane[patch.pixel] = sums[at] + advance.light * job.background_of(first + at);
  }
  if (first != 0) return;
  job.light[patch.pixel] = advance.light;
  job.ends[patch.pixel] = last + 1;
  images.alpha[patch.pixel] = 1 - advance.light;
}

__global__ void __launch_bounds__(kTileThreads) contributors_kernel(const Blend<float> job, Contributors<float> out) {
  const Patch patch(job.screen);
  if (patch.inside) list_contributors(job, patch.pixel, out);
}

// A warp sums a splat's terms over its pixels, and then adds them to the splat's row with one atomic instruction.
template <int kWidth>
__global__ void __launch_bounds__(kTileThreads)
    blend_backward_kernel(const Blend<float> job, const Planes<const float> upstream, int first, float* sums) {
  constexpr int kTerms = kMoments + kWidth;
  __shared__ Staged<kWidth> staging[kTileThreads];
  Staged<kWidth>* slots = staging + (threadIdx.x - lane());
  const Patch patch(job.screen);
  const auto x = static_cast<float>(patch.x);
  const auto y = static_cast<float>(patch.y);
  const int begin = job.bins.starts[blockIdx.x];
  const int end = patch.inside ? job.ends[patch.pixel] : begin;

  float by_channel[kWidth] = {};
  Retreat<float> retreat{};
  if (begin < end) {
    float shade = first == 0 && upstream.alpha != nullptr ? -upstream.alpha[patch.pixel] : 0;
#pragma unroll
    for (int at = 0; at < kWidth; ++at) {
      const float* plane = upstream.of(first + at, job.channels, job.screen);
      if (plane != nullptr) by_channel[at] = plane[patch.pixel];
      shade += by_channel[at] * job.background_of(first + at);
    }
    retreat = {job.light[patch.pixel], job.light[patch.pixel] * shade};
  }

  const int term = Spread<kTerms>::term();
  const int offset = term < kMoments ? term : first + term;
  const bool adds = term < kTerms && offset < kMoments + job.channels.count();
  const int stride = sums_stride(job.channels);
  int top = end;
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    top = max(top, __shfl_xor_sync(kAllLanes, top, distance));

  for (; top > begin; top -= kLanes) {
    const int place = top - 1 - lane();
    const int count = patch.stage(job, place >= begin, place, first, slots);
    for (int slot = 0; slot < count; ++slot) {
      const Staged<kWidth> splat = slots[slot];
      const Hit<float> hit(splat, x, y);
      const bool blended = hit.counts && splat.place < end;
      if (!__any_sync(kAllLanes, blended)) continue;
      float terms[kTerms] = {};
      if (blended) {
        float shade = 0;
#pragma unroll
        for (int at = 0; at < kWidth; ++at) shade += by_channel[at] * splat.values[at];
        const float weight = retreat.take(hit, shade, terms);
#pragma unroll
        for (int at = 0; at < kWidth; ++at) terms[kMoments + at] = weight * by_channel[at];
      }
      const float sum = Spread<kTerms>::sum(terms);
      if (adds) atomicAdd(sums + int64_t{splat.id} * stride + offset, sum);
    }
  }
}

// Calls launch(width, first) for each pass over the channels, with the width as a type.
template <typename Launch>
void for_each_pass(Channels channels, const Launch& launch) {
  if (channels.count() <= 3) return launch(std::integral_constant<int, 3>(), 0);
  if (channels.count() == 4) return launch(std::integral_constant<int, 4>(), 0);
  for (int first = 0; first < channels.count(); first += 8) launch(std::integral_constant<int, 8>(), first);
}

}  // namespace

void CudaBackend::blend(const Blend<float>& job, const Planes<float>& images,
                        const Contributors<float>& contributors) const {
  const int tiles = job.screen.tiles();
  for_each_pass(job.channels, [&](auto width, int first) {
    const auto kernel = blend_kernel<decltype(width)::value>;
    CUEXT_CHECKED_LAUNCH(kernel<<<tiles, kTileThreads, 0, stream_>>>(job, images, first));
  });
  if (contributors.count == 0) return;
  CUEXT_CHECKED_LAUNCH(contributors_kernel<<<tiles, kTileThreads, 0, stream_>>>(job, contributors));
}

void CudaBackend::blend_backward(const Blend<float>& job, const Planes<const float>& upstream, int count,
                                 float* sums) const {
  if (count == 0) return;
  CUEXT_CHECKED_CALL(cudaMemsetAsync(sums, 0, sizeof(float) * count * sums_stride(job.channels), stream_));
  for_each_pass(job.channels, [&](auto width, int first) {
    const auto kernel = blend_backward_kernel<decltype(width)::value>;
    CUEXT_CHECKED_LAUNCH(kernel<<<job.screen.tiles(), kTileThreads, 0, stream_>>>(job, upstream, first, sums));
  });
}

}  // namespace cuext::rasterizer
