// Volume compositing: the arguments, and the maths of one sample.
//
// Sample i lets through the fraction k_i = exp(-sigma_i dt_i) of the light T_i that reaches it, and has the weight
// w_i = T_i (1 - k_i). A ray ends with the first sample that leaves T below the threshold. If v_i is the loss's
// derivative by w_i, through every output, then its derivative by sigma_i is dt_i (v_i T_i k_i - sum of v_j w_j, j >
// i). The backward pass sums that from the ray's end, since a difference of totals would lose the occluded samples'
// digits.
#pragma once

#include <cmath>

#include "layout.h"

namespace cuext::ray_marching {

constexpr int kMaxChannels = 1 << 20;
constexpr int kChannelGroup = 4;  // Kernels keep this many channels' sums in registers.

CUEXT_HOST_DEVICE float exponential(float value) { return expf(value); }
CUEXT_HOST_DEVICE double exponential(double value) { return exp(value); }

template <typename T>
struct Medium {
  const T* sigmas;  // [samples]
  const T* colors;  // [samples, channels]
  const T* steps;   // [samples, 2]
  int channels;
  T threshold;
  bool binarize;
  bool relative;  // The steps are torch-ngp's.

  CUEXT_HOST_DEVICE T length(int64_t sample) const { return steps[2 * sample + (relative ? 0 : 1)]; }

  // The sample's t, or if `relative`, what it adds to the previous sample's.
  CUEXT_HOST_DEVICE T distance(int64_t sample) const { return steps[2 * sample + (relative ? 1 : 0)]; }

  CUEXT_HOST_DEVICE T transparency(int64_t sample) const {
    const T through = exponential(-sigmas[sample] * length(sample));
    if (binarize) return through < T(0.5) ? 0 : 1;
    return through;
  }
};

template <typename T>
struct Composite {
  Medium<T> medium;
  RayTable table;
  T* weights;  // [samples], or null
  T* opacity;  // [rays]
  T* depth;    // [rays]
  T* color;    // [rays, channels]
};

template <typename T>
struct CompositeBackward {
  Medium<T> medium;
  RayTable table;
  // Shaped as Composite's outputs. Null stands for zeros.
  const T* grad_weights;
  const T* grad_opacity;
  const T* grad_depth;
  const T* grad_color;
  T* grad_sigmas;  // It holds each T_i between the pass along a ray and the pass back.
  T* grad_colors;  // or null

  // A ray's own gradients, which are read once.
  struct Upstream {
    int64_t ray;
    T opacity;
    T depth;
    T color[kChannelGroup];
  };

  CUEXT_HOST_DEVICE Upstream upstream(int64_t ray) const {
    Upstream result{
        ray, grad_opacity != nullptr ? grad_opacity[ray] : 0, grad_depth != nullptr ? grad_depth[ray] : 0, {}};
    CUEXT_UNROLL
    for (int channel = 0; channel < kChannelGroup; ++channel) {
      if (channel < medium.channels) result.color[channel] = color_gradient(ray, channel, 1);
    }
    return result;
  }

  // v_i of a sample at the distance t. Outputs without a gradient are left out, since 0 times an infinity is not 0.
  CUEXT_HOST_DEVICE T weight_gradient(const Upstream& upstream, int64_t sample, T t) const {
    T sum = upstream.opacity;
    if (grad_color != nullptr) {
      const T* color = medium.colors + sample * medium.channels;
      CUEXT_UNROLL
      for (int channel = 0; channel < kChannelGroup; ++channel) {
        if (channel < medium.channels) sum += upstream.color[channel] * color[channel];
      }
      CUEXT_NO_UNROLL
      for (int channel = kChannelGroup; channel < medium.channels; ++channel) {
        sum += color_gradient(upstream.ray, channel, color[channel]);
      }
    }
    if (grad_weights != nullptr) sum += grad_weights[sample];
    if (grad_depth != nullptr) sum += upstream.depth * t;
    return sum;
  }

  CUEXT_HOST_DEVICE T color_gradient(int64_t ray, int channel, T weight) const {
    return grad_color != nullptr ? weight * grad_color[ray * medium.channels + channel] : 0;
  }
};

// For inference: adds each live ray's `steps` slots to its running sums, and marks the ray dead if it has ended.
struct CompositeAlive {
  Medium<float> medium;
  int64_t rays;
  int steps;
  int32_t* alive;
  float* progress;  // [rays]: the t to march on from
  float* opacity;   // [rays]
  float* depth;     // [rays]
  float* color;     // [rays, channels]

  struct Sums {
    float t;
    float opacity;
    float depth;
    bool ended;
  };

  // Adds to the channels from `first` on, and returns the ray's other sums without storing them.
  CUEXT_HOST_DEVICE Sums add_channel_group(int64_t slot, int64_t ray, int first) const {
    Sums sums{progress[ray], opacity[ray], depth[ray], false};
    const int channels = medium.channels - first;
    float* pixel = color + ray * medium.channels + first;
    float group[kChannelGroup];
    CUEXT_UNROLL
    for (int channel = 0; channel < kChannelGroup; ++channel) group[channel] = channel < channels ? pixel[channel] : 0;
    for (int64_t sample = slot * steps; sample < (slot + 1) * steps && !sums.ended; ++sample) {
      sums.ended = medium.steps[2 * sample] == 0;
      if (sums.ended) break;
      const float light = 1 - sums.opacity;
      const float weight = light * (1 - medium.transparency(sample));
      sums.t = medium.distance(sample) + (medium.relative ? sums.t : 0);
      sums.opacity += weight;
      sums.depth += weight * sums.t;
      CUEXT_UNROLL
      for (int channel = 0; channel < kChannelGroup; ++channel) {
        if (channel < channels) group[channel] += weight * medium.colors[sample * medium.channels + first + channel];
      }
      sums.ended = light < medium.threshold;
    }
    CUEXT_UNROLL
    for (int channel = 0; channel < kChannelGroup; ++channel) {
      if (channel < channels) pixel[channel] = group[channel];
    }
    return sums;
  }

  CUEXT_HOST_DEVICE void operator()(int64_t slot) const {
    const int64_t ray = alive[slot];
    Sums sums{0, 0, 0, true};
    if (ray >= 0 && ray < rays) {
      for (int first = 0; first < medium.channels; first += kChannelGroup) sums = add_channel_group(slot, ray, first);
      opacity[ray] = sums.opacity;
      depth[ray] = sums.depth;
    }
    if (sums.ended) {
      alive[slot] = -1;
    } else {
      progress[ray] = sums.t;
    }
  }
};

}  // namespace cuext::ray_marching
