// What the binding asks of a back end, in plain types. Both classes have the same members.
//
// The binding has checked every shape and number, and arrays are contiguous and on the back end's device. Their
// contents are not checked, and any of them may be empty. Outputs arrive uninitialised. Results never depend on the
// number of threads or on their timing, unless rows of a ray table overlap or name one ray twice.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "composite.h"
#include "march.h"
#include "tasks.h"

// Applies a macro to each task that for_each is compiled for.
#define CUEXT_RAY_MARCHING_TASKS(apply) \
  apply(IntersectBox);                  \
  apply(IntersectSphere);               \
  apply(EncodeMorton);                  \
  apply(DecodeMorton);                  \
  apply(PackBits);                      \
  apply(CountRay);                      \
  apply(ClearPadding);                  \
  apply(MarchAlive);                    \
  apply(CompositeAlive)

namespace cuext::ray_marching {

// The size of each `scratch` below, whatever the size of the job.
constexpr int kScratchWords = 64;

// A GPU zeroes this many values in the time that it takes to find out whether it needs to.
constexpr int64_t kQuicklyCleared = 1 << 21;

class CpuBackend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  // Calls task(0) to task(count - 1).
  template <typename Task>
  void for_each(int64_t count, const Task& task) const;

  void zero(void* memory, int64_t bytes) const;

  // Counts each ray's samples and scans the counts.
  void count_samples(const March& march, int64_t* scratch) const;

  // Waits for count_samples, and returns what it found.
  Tally read_tally(const March& march) const;

  // Writes the samples that fit and completes the table. It leaves padding alone.
  void write_samples(const March& march, const Samples& samples) const;

  // Samples in no row get zero weights and gradients. A ray that no row names is left alone.
  // `scratch` may be null, which makes a GPU zero all samples first.
  template <typename T>
  void composite(const Composite<T>& job, int64_t* scratch) const;
  template <typename T>
  void composite_backward(const CompositeBackward<T>& job, int64_t* scratch) const;

  // Writes each sample's ray to ids [samples]. Samples in no row are left alone.
  void label_samples(const RayTable& table, int32_t* ids) const;

 private:
  int threads_;
};

// Queues work on `stream`, which must belong to the current device. Only read_tally waits for it.
class CudaBackend {
 public:
  explicit CudaBackend(cudaStream_t stream) : stream_(stream) {}

  template <typename Task>
  void for_each(int64_t count, const Task& task) const;
  void zero(void* memory, int64_t bytes) const;
  void count_samples(const March& march, int64_t* scratch) const;
  Tally read_tally(const March& march) const;
  void write_samples(const March& march, const Samples& samples) const;
  template <typename T>
  void composite(const Composite<T>& job, int64_t* scratch) const;
  template <typename T>
  void composite_backward(const CompositeBackward<T>& job, int64_t* scratch) const;
  void label_samples(const RayTable& table, int32_t* ids) const;

 private:
  cudaStream_t stream_;
};

}  // namespace cuext::ray_marching
