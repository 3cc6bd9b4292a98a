// The CPU back end: threads take blocks of rays, and follow each ray from end to end.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend.h"
#include "cuext/parallel.h"

namespace cuext::ray_marching {
namespace {

// Indices in a block, which should outlast the start of a thread.
constexpr int64_t kMarchedRays = 64;
constexpr int64_t kCompositedRays = 512;
constexpr int64_t kElements = 16384;

template <typename Body>
void in_blocks(int64_t count, int64_t block, int threads, const Body& body) {
  parallel_for((count + block - 1) / block, threads, [&](int64_t index) {
    const int64_t end = std::min(count, (index + 1) * block);
    for (int64_t item = index * block; item < end; ++item) body(item);
  });
}

// The number of leading samples that the rows cover in order and without a gap; 0 if they are laid out otherwise.
int64_t tiled_samples(const RayTable& table) {
  int64_t end = 0;
  for (int64_t row = 0; row < table.rays; ++row) {
    const Span span = table.span(row);
    if (span.begin != end) return 0;
    end = span.end;
  }
  return end;
}

template <typename T>
void clear_rows(T* array, int64_t width, int64_t begin, int64_t end) {
  if (array != nullptr) std::fill(array + begin * width, array + end * width, T{0});
}

template <typename T>
void composite_ray(const Composite<T>& job, const Span& span) {
  const Medium<T>& medium = job.medium;
  T* pixel = job.color + span.ray * medium.channels;
  std::fill_n(pixel, medium.channels, T{0});
  T light = 1;
  T t = 0;
  T opacity = 0;
  T depth = 0;
  int64_t sample = span.begin;
  for (bool ended = false; sample < span.end && !ended; ++sample) {
    const T through = medium.transparency(sample);
    const T weight = light * (1 - through);
    t = medium.distance(sample) + (medium.relative ? t : 0);
    opacity += weight;
    depth += weight * t;
    const T* color = medium.colors + sample * medium.channels;
    for (int channel = 0; channel < medium.channels; ++channel) pixel[channel] += weight * color[channel];
    if (job.weights != nullptr) job.weights[sample] = weight;
    light *= through;
    ended = light < medium.threshold;
  }
  clear_rows(job.weights, 1, sample, span.end);
  job.opacity[span.ray] = opacity;
  job.depth[span.ray] = depth;
}

template <typename T>
void differentiate_ray(const CompositeBackward<T>& job, const Span& span) {
  if (span.begin == span.end) return;
  const Medium<T>& medium = job.medium;
  const auto upstream = job.upstream(span.ray);
  T light = 1;
  T travelled = 0;
  int64_t sample = span.begin;
  for (bool ended = false; sample < span.end && !ended; ++sample) {
    job.grad_sigmas[sample] = light;
    travelled += medium.distance(sample);
    light *= medium.transparency(sample);
    ended = light < medium.threshold;
  }
  clear_rows(job.grad_sigmas, 1, sample, span.end);
  clear_rows(job.grad_colors, medium.channels, sample, span.end);

  T behind = 0;
  while (sample-- > span.begin) {
    const T arriving = job.grad_sigmas[sample];
    const T through = medium.transparency(sample);
    const T weight = arriving * (1 - through);
    const T value = job.weight_gradient(upstream, sample, medium.relative ? travelled : medium.distance(sample));
    job.grad_sigmas[sample] = medium.length(sample) * (value * arriving * through - behind);
    behind += value * weight;
    travelled -= medium.distance(sample);
    if (job.grad_colors == nullptr) continue;
    for (int channel = 0; channel < medium.channels; ++channel) {
      job.grad_colors[sample * medium.channels + channel] = job.color_gradient(span.ray, channel, weight);
    }
  }
}

}  // namespace

template <typename Task>
void CpuBackend::for_each(int64_t count, const Task& task) const {
  constexpr bool kMarches = std::is_same_v<Task, CountRay> || std::is_same_v<Task, MarchAlive>;
  in_blocks(count, kMarches ? kMarchedRays : kElements, threads_, task);
}

#define CUEXT_INSTANTIATE(Task) template void CpuBackend::for_each(int64_t, const Task&) const
CUEXT_RAY_MARCHING_TASKS(CUEXT_INSTANTIATE);

void CpuBackend::zero(void* memory, int64_t bytes) const {
  if (bytes > 0) std::memset(memory, 0, bytes);
}

void CpuBackend::count_samples(const March& march, int64_t* /*scratch*/) const {
  for_each(march.scene.rays, CountRay{march});
  int64_t total = 0;
  bool cut_short = false;
  for (int64_t ray = 0; ray < march.scene.rays; ++ray) {
    const int count = unflagged(march.pair(ray)[0], cut_short);
    march.pair(ray)[0] = march.capped(total);
    total += count;
  }
  *march.tally = {total, march.scene.rays, cut_short ? 1 : 0};
}

Tally CpuBackend::read_tally(const March& march) const { return *march.tally; }

void CpuBackend::write_samples(const March& march, const Samples& samples) const {
  in_blocks(march.scene.rays, kMarchedRays, threads_, [&](int64_t ray) {
    int32_t* pair = march.pair(ray);
    const Line line = march.scene.line(ray);
    pair[1] = samples.write_ray(march.scene, line, march.scene.range(line, ray, ray), float_from_bits(pair[1]), pair[0],
                                march.kept_samples(ray));
  });
}

template <typename T>
void CpuBackend::composite(const Composite<T>& job, int64_t* /*scratch*/) const {
  clear_rows(job.weights, 1, tiled_samples(job.table), job.table.samples);
  in_blocks(job.table.rays, kCompositedRays, threads_, [&](int64_t row) {
    const Span span = job.table.span(row);
    if (span.ray >= 0) composite_ray(job, span);
  });
}

template <typename T>
void CpuBackend::composite_backward(const CompositeBackward<T>& job, int64_t* /*scratch*/) const {
  const int64_t tiled = tiled_samples(job.table);
  clear_rows(job.grad_sigmas, 1, tiled, job.table.samples);
  clear_rows(job.grad_colors, job.medium.channels, tiled, job.table.samples);
  in_blocks(job.table.rays, kCompositedRays, threads_,
            [&](int64_t row) { differentiate_ray(job, job.table.span(row)); });
}

template void CpuBackend::composite(const Composite<float>&, int64_t*) const;
template void CpuBackend::composite(const Composite<double>&, int64_t*) const;
template void CpuBackend::composite_backward(const CompositeBackward<float>&, int64_t*) const;
template void CpuBackend::composite_backward(const CompositeBackward<double>&, int64_t*) const;

void CpuBackend::label_samples(const RayTable& table, int32_t* ids) const {
  in_blocks(table.rays, kElements, threads_, [&](int64_t row) {
    const Span span = table.span(row);
    std::fill(ids + span.begin, ids + span.end, static_cast<int32_t>(span.ray));
  });
}

}  // namespace cuext::ray_marching
