// Compositing on a GPU: a warp takes a ray's samples 32 at a time, and finds their transmittance with a scan.
#include <algorithm>

#include "backend.h"
#include "cuext/cuda_check.h"
#include "warp.cuh"

namespace cuext::ray_marching {
namespace {

// A per-sample output, or null.
template <typename T>
struct SampleArray {
  T* data;
  int width;

  // Zeroes the samples from `begin` to `end`, as thread `thread` of `threads`.
  __device__ __forceinline__ void clear(int64_t begin, int64_t end, int thread, int threads) const {
    if (data == nullptr) return;
#pragma unroll 1
    for (int64_t at = begin * width + thread; at < end * width; at += threads) data[at] = 0;
  }
};

constexpr int kCheckBlock = 1024;
constexpr int kClearBlock = 256;
constexpr int kMaxClearBlocks = 512;

// Each block notes whether any of its rows starts elsewhere than at the end of the row before.
__global__ void __launch_bounds__(kCheckBlock) find_gaps(const RayTable table, int64_t* gaps) {
  bool gap = false;
  for (int64_t row = blockIdx.x * kCheckBlock + threadIdx.x; row < table.rays; row += gridDim.x * kCheckBlock) {
    gap |= table.span(row).begin != (row == 0 ? 0 : table.span(row - 1).end);
  }
  const int any = __syncthreads_or(gap);
  if (threadIdx.x == 0) gaps[blockIdx.x] = any;
}

// Zeroes what follows the last row if there are reports and none has a gap, and otherwise everything.
template <typename T>
__global__ void __launch_bounds__(kClearBlock)
    clear_samples(const RayTable table, const int64_t* gaps, unsigned reports, SampleArray<T> a, SampleArray<T> b) {
  const bool tiled = __syncthreads_or(threadIdx.x < reports && gaps[threadIdx.x] != 0) == 0;
  const int64_t begin = tiled && reports > 0 ? table.span(table.rays - 1).end : 0;
  a.clear(begin, table.samples, blockIdx.x * kClearBlock + threadIdx.x, gridDim.x * kClearBlock);
  b.clear(begin, table.samples, blockIdx.x * kClearBlock + threadIdx.x, gridDim.x * kClearBlock);
}

// Zeroes at least the samples that are in no row. For a table from the marcher, those are only the padding.
template <typename T>
void clear_uncovered(const RayTable& table, SampleArray<T> a, SampleArray<T> b, int64_t* scratch, cudaStream_t stream) {
  static_assert(kScratchWords <= kClearBlock);
  if (table.samples == 0) return;
  const unsigned reports =
      scratch == nullptr ? 0 : std::min<unsigned>(blocks_for(table.rays, kCheckBlock), kScratchWords);
  if (reports > 0) CUEXT_CHECKED_LAUNCH(find_gaps<<<reports, kCheckBlock, 0, stream>>>(table, scratch));
  const unsigned blocks = std::min<unsigned>(blocks_for(table.samples, 8 * kClearBlock), kMaxClearBlocks);
  CUEXT_CHECKED_LAUNCH(clear_samples<<<blocks, kClearBlock, 0, stream>>>(table, scratch, reports, a, b));
}

// The light along a ray. All lanes hold the same values.
template <typename T>
struct Beam {
  T light = 1;
  bool ended = false;

  // Passes through the `count` samples of the first lanes, and returns the light that reaches this lane's.
  // If the ray ends among them, `count` is cut to those that it includes.
  __device__ __forceinline__ T pass(T through, T threshold, int& count) {
    const T leaving = light * prefix_product(through);
    const T previous = __shfl_up_sync(kAllLanes, leaving, 1);
    const T arriving = lane() == 0 ? light : previous;
    const unsigned dark = __ballot_sync(kAllLanes, leaving < threshold);
    ended = dark != 0;
    if (ended) count = min(count, __ffs(dark));
    light = from_lane(leaving, kLanes - 1);
    return arriving;
  }
};

__device__ __forceinline__ int group_size(int64_t base, int64_t end) {
  return end - base < kLanes ? static_cast<int>(end - base) : kLanes;
}

// Adds a group's share of the channels that are not kept in registers, with a lane for each channel.
template <typename T>
__device__ __forceinline__ void add_wide_channels(const Medium<T>& medium, int64_t base, int count, T weight,
                                                  T* pixel) {
  for (int first = kChannelGroup; first < medium.channels; first += kLanes) {
    const int channel = first + lane();
    T sum = 0;
    for (int source = 0; source < count; ++source) {
      const T share = from_lane(weight, source);
      if (channel < medium.channels) sum += share * medium.colors[(base + source) * medium.channels + channel];
    }
    if (channel < medium.channels) pixel[channel] += sum;
  }
}

template <typename T, bool kWide>
__global__ void __launch_bounds__(kWarpBlock) composite_rays(const Composite<T> job) {
  if (warp_index() >= job.table.rays) return;
  const Medium<T>& medium = job.medium;
  const Span span = job.table.span(warp_index());
  if (span.ray < 0) return;
  T* pixel = job.color + span.ray * medium.channels;
  if constexpr (kWide) {
    for (int channel = kChannelGroup + lane(); channel < medium.channels; channel += kLanes) pixel[channel] = 0;
  }

  Beam<T> beam;
  T travelled = 0;
  T opacity = 0;
  T depth = 0;
  T sums[kChannelGroup] = {};
  int64_t base = span.begin;
  while (base < span.end && !beam.ended) {
    const int64_t sample = base + lane();
    int count = group_size(base, span.end);
    T through = 1;
    T t = 0;
    T color[kChannelGroup] = {};
    if (lane() < count) {
#pragma unroll
      for (int channel = 0; channel < kChannelGroup; ++channel) {
        if (channel < medium.channels) color[channel] = medium.colors[sample * medium.channels + channel];
      }
      t = medium.distance(sample);
      through = medium.transparency(sample);
    }
    if (medium.relative) {
      t = travelled + prefix_sum(t);
      travelled = from_lane(t, kLanes - 1);
    }
    const T weight = beam.pass(through, medium.threshold, count) * (1 - through);
    if (lane() < count) {
      if (job.weights != nullptr) job.weights[sample] = weight;
      opacity += weight;
      depth += weight * t;
#pragma unroll
      for (int channel = 0; channel < kChannelGroup; ++channel) sums[channel] += weight * color[channel];
    }
    if constexpr (kWide) add_wide_channels(medium, base, count, weight, pixel);
    base += count;
  }
  SampleArray<T>{job.weights, 1}.clear(base, span.end, lane(), kLanes);

  if (span.begin < span.end) {
    opacity = warp_sum(opacity);
    depth = warp_sum(depth);
#pragma unroll
    for (T& sum : sums) sum = warp_sum(sum);
  }
  if (lane() != 0) return;
  job.opacity[span.ray] = opacity;
  job.depth[span.ray] = depth;
#pragma unroll
  for (int channel = 0; channel < kChannelGroup; ++channel) {
    if (channel < medium.channels) pixel[channel] = sums[channel];
  }
}

// kChannels is the number of channels, or 0 for any. The kernel is bound by instructions, and knowing it saves many.
template <typename T, int kChannels>
__global__ void __launch_bounds__(kWarpBlock) differentiate_rays(CompositeBackward<T> job) {
  if (warp_index() >= job.table.rays) return;
  const Span span = job.table.span(warp_index());
  if (span.begin == span.end) return;
  if constexpr (kChannels > 0) job.medium.channels = kChannels;
  const Medium<T>& medium = job.medium;
  const unsigned channels = medium.channels;
  const auto upstream = job.upstream(span.ray);
  const bool sums_distances = medium.relative && job.grad_depth != nullptr;

  // A sample's index fits into 32 bits, and counting in those is cheaper.
  const auto begin = static_cast<unsigned>(span.begin);
  const auto size = static_cast<unsigned>(span.end - span.begin);
  Beam<T> beam;
  T travelled = 0;
  unsigned used = 0;
  while (used < size && !beam.ended) {
    const unsigned sample = begin + used + lane();
    int count = min(size - used, kLanes);
    const T arriving = beam.pass(lane() < count ? medium.transparency(sample) : 1, medium.threshold, count);
    if (lane() < count) {
      job.grad_sigmas[sample] = arriving;
      if (sums_distances) travelled += medium.distance(sample);
    }
    used += count;
  }
  if (sums_distances) travelled = warp_sum(travelled);
  if (used < size) {
    SampleArray<T>{job.grad_sigmas, 1}.clear(begin + used, span.end, lane(), kLanes);
    SampleArray<T>{job.grad_colors, medium.channels}.clear(begin + used, span.end, lane(), kLanes);
  }

  // Each lane gets the samples that it had above, so it reads back only its own stores.
  T behind = 0;
  T distance_behind = 0;
  while (used > 0) {
    const unsigned count = (used - 1) % kLanes + 1;
    used -= count;
    const unsigned sample = begin + used + lane();
    const bool present = lane() < count;
    T t = present ? medium.distance(sample) : 0;
    if (sums_distances) t = travelled - sum_of_later_lanes(t, distance_behind);
    T weight = 0;
    T leaving = 0;
    T value = 0;
    T length = 0;
    if (present) {
      const T arriving = job.grad_sigmas[sample];
      value = job.weight_gradient(upstream, sample, t);
      length = medium.length(sample);
      const T through = medium.transparency(sample);
      weight = arriving * (1 - through);
      leaving = arriving * through;
    }
    const T later = sum_of_later_lanes(value * weight, behind);
    if (present) job.grad_sigmas[sample] = length * (value * leaving - later);
    if (job.grad_colors == nullptr) continue;

    // The group's colours are written as one run, so that stores coalesce.
    T* run = job.grad_colors + int64_t{begin + used} * channels + lane();
#pragma unroll(kChannels > 0 ? kChannels : 1)
    for (unsigned part = 0; part < channels; ++part) {
      const unsigned at = part * kLanes + lane();
      const T share = from_lane(weight, at / channels);
      if (at < count * channels) run[part * kLanes] = job.color_gradient(span.ray, at % channels, share);
    }
  }
}

}  // namespace

template <typename T>
void CudaBackend::composite(const Composite<T>& job, int64_t* scratch) const {
  if (job.weights != nullptr) clear_uncovered<T>(job.table, {job.weights, 1}, {nullptr, 0}, scratch, stream_);
  if (job.table.rays == 0) return;
  const auto kernel = job.medium.channels > kChannelGroup ? composite_rays<T, true> : composite_rays<T, false>;
  CUEXT_CHECKED_LAUNCH(kernel<<<blocks_for(job.table.rays, kWarpsInBlock), kWarpBlock, 0, stream_>>>(job));
}

template <typename T>
void CudaBackend::composite_backward(const CompositeBackward<T>& job, int64_t* scratch) const {
  const int channels = job.medium.channels;
  clear_uncovered<T>(job.table, {job.grad_sigmas, 1}, {job.grad_colors, channels}, scratch, stream_);
  if (job.table.rays == 0) return;
  const auto kernel = channels == 3 ? differentiate_rays<T, 3> : differentiate_rays<T, 0>;
  CUEXT_CHECKED_LAUNCH(kernel<<<blocks_for(job.table.rays, kWarpsInBlock), kWarpBlock, 0, stream_>>>(job));
}

template void CudaBackend::composite(const Composite<float>&, int64_t*) const;
template void CudaBackend::composite(const Composite<double>&, int64_t*) const;
template void CudaBackend::composite_backward(const CompositeBackward<float>&, int64_t*) const;
template void CudaBackend::composite_backward(const CompositeBackward<double>&, int64_t*) const;

}  // namespace cuext::ray_marching
