// Marching on a GPU: count, scan, write.
//
// A warp follows a ray 32 lattice points at a time. That hides the latency of the grid, and leaves neighbouring
// samples in neighbouring lanes, whose stores coalesce.
#include <stdexcept>

#include "backend.h"
#include "cuext/cuda_check.h"
#include "warp.cuh"

namespace cuext::ray_marching {
namespace {

// With this many rays, a thread each keeps the GPU busy, and counts faster since it probes an empty cell only once.
constexpr int64_t kManyRays = 49152;

struct LatticePoint {
  float t;
  float dt;
};

// The point that is lane() steps after `first`.
__device__ __forceinline__ LatticePoint point_of_lane(const Lattice& lattice, float first) {
  // Between two powers of two, a constant step is always rounded alike, so the points are evenly spaced.
  float t = fmaf(static_cast<float>(lane()), (first + lattice.step(first)) - first, first);
  float dt = lattice.step(t);
  const float expected = __shfl_up_sync(kAllLanes, t + dt, 1);
  if (__all_sync(kAllLanes, t == (lane() == 0 ? first : expected))) return {t, dt};
  t = first;
#pragma unroll
  for (int taken = 0; taken < kLanes - 1; ++taken) {
    if (taken < lane()) t += lattice.step(t);
  }
  return {t, lattice.step(t)};
}

// The lanes whose points walk() would probe, given that it passes over those below `resume`.
// A lane's answer follows from those of the earlier lanes, so each round settles at least one more, and an answer that
// repeats is right. Two rounds nearly always do, as all points in a cell agree on its exit but for rounding.
__device__ __forceinline__ unsigned probed_lanes(float t, const Probe& found, float resume) {
  unsigned probed = kAllLanes;
  unsigned guess;
  do {
    guess = probed;
    probed = __ballot_sync(kAllLanes, t >= from_last_of(guess & earlier_lanes(), found.resume, resume));
  } while (probed != guess);
  return probed;
}

// Finds the samples that walk() finds. For each group, all lanes call emit(samples so far, lanes, point, probe).
// Returns the number of samples; the last group's `lanes` may go beyond `limit`.
template <typename Emit>
__device__ __forceinline__ int walk_as_warp(const Scene& scene, const Line& line, Interval range, int limit,
                                            const Emit& emit) {
  int count = 0;
  float first = range.near;
  float resume = first;
  while (greater(first, resume) < range.far && count < limit) {
    const LatticePoint point = point_of_lane(scene.lattice, first);
    const Probe found = probe(scene.grid, line, point.t, point.dt);
    const unsigned probed = probed_lanes(point.t, found, resume);
    const unsigned lanes = probed & __ballot_sync(kAllLanes, found.occupied && point.t < range.far);
    if (lanes != 0) emit(count, lanes, point, found);
    count += min(__popc(lanes), limit - count);
    resume = from_last_of(probed, found.resume, resume);
    first = from_lane(point.t + point.dt, kLanes - 1);
  }
  return count;
}

__global__ void __launch_bounds__(kWarpBlock) count_rays(const March march) {
  const int64_t ray = warp_index();
  if (ray >= march.scene.rays) return;
  const Line line = march.scene.line(ray);
  const bool cut_short = march.scene.cuts_short(line, ray);
  float first = INFINITY;
  const auto note = [&](int before, unsigned lanes, const LatticePoint& point, const Probe&) {
    if (before == 0) first = from_lane(point.t, __ffs(lanes) - 1);
  };
  const int count = walk_as_warp(march.scene, line, march.scene.range(line, ray, ray), march.max_samples, note);
  if (lane() == 0) march.record_count(ray, count, first, cut_short);
}

__global__ void __launch_bounds__(kWarpBlock) write_rays(const March march, const Samples samples) {
  __shared__ float staging[kWarpsInBlock][3 * kLanes];
  float* staged = staging[threadIdx.x / kLanes];
  const int64_t ray = warp_index();
  if (ray >= march.scene.rays) return;
  int32_t* pair = march.pair(ray);
  const int64_t begin = pair[0];
  const float first = float_from_bits(pair[1]);
  const int count = march.kept_samples(ray);
  __syncwarp();
  if (lane() == 0) pair[1] = count;
  if (count == 0) return;

  const Line line = march.scene.line(ray);
  // Thirty lanes, so that each keeps to one axis.
  constexpr int kStride = kLanes / 3 * 3;
  if (lane() < kStride) {
    const float component = march.scene.directions[3 * ray + lane() % 3];
    for (int64_t at = 3 * begin + lane(); at < 3 * (begin + count); at += kStride) samples.directions[at] = component;
  }

  const Interval range = march.scene.range(line, ray, ray);
  float previous_end = range.near;
  const auto write = [&](int before, unsigned lanes, const LatticePoint& point, const Probe& found) {
    const int rank = __popc(lanes & earlier_lanes());
    const int kept = min(__popc(lanes), count - before);
    const float end_before = from_last_of(lanes & earlier_lanes(), point.t + point.dt, previous_end);
    previous_end = from_last_of(lanes, point.t + point.dt, previous_end);
    if ((lanes >> lane() & 1) != 0 && rank < kept) {
      samples.steps[begin + before + rank] = describe_step(march.scene.flavor, point.t, point.dt, end_before);
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) staged[3 * rank + axis] = found.position[axis];
    }
    __syncwarp();
    float* positions = samples.positions + 3 * (begin + before);
#pragma unroll
    for (int part = 0; part < 3; ++part) {
      const int at = part * kLanes + lane();
      if (at < 3 * kept) positions[at] = staged[at];
    }
    __syncwarp();
  };
  walk_as_warp(march.scene, line, {first, range.far}, count, write);
}

// The scan gives each of at most kScratchWords blocks a tile of rays, which it takes kScanRound at a time.
constexpr int kScanBlock = 1024;
constexpr int kScanItems = 4;
constexpr int kScanRound = kScanBlock * kScanItems;

// Returns `total` plus the values of the block's earlier threads, and adds those of all threads to `total`.
__device__ int64_t sum_of_earlier_threads(int64_t value, int64_t& total) {
  static_assert(kScanBlock == kLanes * kLanes);
  __shared__ int64_t warp_totals[kLanes];
  const int warp = threadIdx.x / kLanes;
  const int64_t in_warp = prefix_sum(value);
  if (lane() == kLanes - 1) warp_totals[warp] = in_warp;
  __syncthreads();
  const int64_t own = warp_totals[lane()];
  __syncthreads();
  const int64_t warps = prefix_sum(own);
  const int64_t result = total + from_lane(warps - own, warp) + in_warp - value;
  total += from_lane(warps, kLanes - 1);
  return result;
}

// For all tiles but the last, so each is whole.
__global__ void __launch_bounds__(kScanBlock) sum_tiles(const March march, int64_t tile, int64_t* tile_totals) {
  int64_t sum = 0;
  bool cut_short = false;
  for (int64_t index = threadIdx.x; index < tile; index += kScanBlock) {
    sum += unflagged(march.pair(blockIdx.x * tile + index)[0], cut_short);
  }
  int64_t total = 0;
  sum_of_earlier_threads(sum, total);
  cut_short = __syncthreads_or(cut_short) != 0;
  if (threadIdx.x == 0) tile_totals[blockIdx.x] = flagged(total, cut_short);
}

__global__ void __launch_bounds__(kScanBlock) scan_tiles(const March march, int64_t tile, const int64_t* tile_totals) {
  int64_t total = 0;
  bool cut_short = false;
  if (blockIdx.x > 0) {
    sum_of_earlier_threads(unflagged<int64_t>(threadIdx.x < blockIdx.x ? tile_totals[threadIdx.x] : 0, cut_short),
                           total);
  }
  for (int64_t round = 0; round < tile; round += kScanRound) {
    const int64_t first = blockIdx.x * tile + round + threadIdx.x * kScanItems;
    int counts[kScanItems];
    int64_t sum = 0;
#pragma unroll
    for (int item = 0; item < kScanItems; ++item) {
      counts[item] = unflagged(first + item < march.scene.rays ? march.pair(first + item)[0] : 0, cut_short);
      sum += counts[item];
    }
    int64_t offset = sum_of_earlier_threads(sum, total);
#pragma unroll
    for (int item = 0; item < kScanItems; ++item) {
      if (first + item < march.scene.rays) march.pair(first + item)[0] = march.capped(offset);
      offset += counts[item];
    }
  }
  cut_short = __syncthreads_or(cut_short) != 0;
  if (blockIdx.x + 1 == gridDim.x && threadIdx.x == 0) *march.tally = {total, march.scene.rays, cut_short ? 1 : 0};
}

}  // namespace

void CudaBackend::count_samples(const March& march, int64_t* scratch) const {
  const int64_t rays = march.scene.rays;
  if (rays == 0) return zero(march.tally, sizeof(Tally));
  if (rays >= kManyRays) {
    for_each(rays, CountRay{march});
  } else {
    CUEXT_CHECKED_LAUNCH(count_rays<<<blocks_for(rays, kWarpsInBlock), kWarpBlock, 0, stream_>>>(march));
  }
  const int64_t tile = int64_t{blocks_for(rays, kScratchWords * kScanRound)} * kScanRound;
  const unsigned tiles = blocks_for(rays, tile);
  if (tiles > 1) CUEXT_CHECKED_LAUNCH(sum_tiles<<<tiles - 1, kScanBlock, 0, stream_>>>(march, tile, scratch));
  CUEXT_CHECKED_LAUNCH(scan_tiles<<<tiles, kScanBlock, 0, stream_>>>(march, tile, scratch));
}

Tally CudaBackend::read_tally(const March& march) const {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream_, &capture), "cudaStreamIsCapturing", __FILE__, __LINE__);
  if (capture != cudaStreamCaptureStatusNone) {
    throw std::invalid_argument("a CUDA graph cannot wait for the number of samples: give march() a capacity");
  }
  Tally tally{};
  check_cuda(cudaMemcpyAsync(&tally, march.tally, sizeof tally, cudaMemcpyDeviceToHost, stream_), "cudaMemcpyAsync",
             __FILE__, __LINE__);
  check_cuda(cudaStreamSynchronize(stream_), "cudaStreamSynchronize", __FILE__, __LINE__);
  return tally;
}

void CudaBackend::write_samples(const March& march, const Samples& samples) const {
  if (march.scene.rays == 0) return;
  const unsigned blocks = blocks_for(march.scene.rays, kWarpsInBlock);
  CUEXT_CHECKED_LAUNCH(write_rays<<<blocks, kWarpBlock, 0, stream_>>>(march, samples));
}

}  // namespace cuext::ray_marching
