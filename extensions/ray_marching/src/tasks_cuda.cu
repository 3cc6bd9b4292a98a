// The CUDA back end's simple operations.
#include "backend.h"
#include "cuext/cuda_check.h"
#include "warp.cuh"

namespace cuext::ray_marching {
namespace {

constexpr int kTaskBlock = 128;

template <typename Task>
__global__ void __launch_bounds__(kTaskBlock) run_task(int64_t count, const Task task) {
  const int64_t index = int64_t{blockIdx.x} * kTaskBlock + threadIdx.x;
  if (index < count) task(index);
}

__global__ void __launch_bounds__(kWarpBlock) label_rays(const RayTable table, int32_t* ids) {
  if (warp_index() >= table.rays) return;
  const Span span = table.span(warp_index());
  for (int64_t sample = span.begin + lane(); sample < span.end; sample += kLanes) ids[sample] = span.ray;
}

}  // namespace

template <typename Task>
void CudaBackend::for_each(int64_t count, const Task& task) const {
  if (count == 0) return;
  CUEXT_CHECKED_LAUNCH(run_task<<<blocks_for(count, kTaskBlock), kTaskBlock, 0, stream_>>>(count, task));
}

#define CUEXT_INSTANTIATE(Task) template void CudaBackend::for_each(int64_t, const Task&) const
CUEXT_RAY_MARCHING_TASKS(CUEXT_INSTANTIATE);

void CudaBackend::zero(void* memory, int64_t bytes) const {
  if (bytes > 0) check_cuda(cudaMemsetAsync(memory, 0, bytes, stream_), "cudaMemsetAsync", __FILE__, __LINE__);
}

void CudaBackend::label_samples(const RayTable& table, int32_t* ids) const {
  if (table.rays == 0) return;
  CUEXT_CHECKED_LAUNCH(label_rays<<<blocks_for(table.rays, kWarpsInBlock), kWarpBlock, 0, stream_>>>(table, ids));
}

}  // namespace cuext::ray_marching
