// One splat at one pixel, forward and backward.
#pragma once

#include <cstdint>

#include "coverage.h"

namespace cuext::rasterizer {

constexpr double kMaxAlpha = 0.99;
constexpr double kMinLight = 1e-4;

template <typename T>
struct Hit {
  T dx;
  T dy;
  T alpha;
  bool counts;

  // Both passes must agree on `counts`, so the rounding is spelled out. `Shape` has the first six members of a Splat.
  template <typename Shape>
  CUEXT_HOST_DEVICE Hit(const Shape& splat, T x, T y) : dx(splat.x - x), dy(splat.y - y) {
    const T power = std::fma(T(-0.5), std::fma(splat.xx * dx, dx, splat.yy * dy * dy), -splat.xy * dx * dy);
#ifdef __CUDA_ARCH__
    const T falloff = __expf(power);
#else
    const T falloff = std::exp(power);
#endif
    alpha = std::fmin(T(kMaxAlpha), splat.opacity * falloff);
    counts = power <= 0 && alpha >= T(kMinAlpha);
  }
};

// A pixel on its way from front to back.
template <typename T>
struct Advance {
  T light = 1;
  bool ended = false;

  // Returns the splat's weight, or 0 if the pixel does not blend it.
  CUEXT_HOST_DEVICE T take(const Hit<T>& hit) {
    if (ended || !hit.counts) return 0;
    const T next = light * (1 - hit.alpha);
    ended = next < T(kMinLight);
    if (ended) return 0;
    const T weight = light * hit.alpha;
    light = next;
    return weight;
  }
};

// A pixel on its way back. A shade is the dot product of some values with the pixel's upstream gradient.
template <typename T>
struct Retreat {
  T light;
  T behind;  // the weighted shades of the later splats and the background

  // Returns the weight of a splat that the pixel blended, and gives its terms of the moments.
  CUEXT_HOST_DEVICE T take(const Hit<T>& hit, T shade, T* moments) {
#ifdef __CUDA_ARCH__
    const T gain = __fdividef(1, 1 - hit.alpha);
#else
    const T gain = 1 / (1 - hit.alpha);
#endif
    light *= gain;
    const T weight = light * hit.alpha;
    const T u = hit.alpha < T(kMaxAlpha) ? weight * shade - behind * gain * hit.alpha : 0;
    behind += weight * shade;
    moments[kU] = u;
    moments[kUx] = u * hit.dx;
    moments[kUy] = u * hit.dy;
    moments[kUxx] = moments[kUx] * hit.dx;
    moments[kUxy] = moments[kUx] * hit.dy;
    moments[kUyy] = moments[kUy] * hit.dy;
    return weight;
  }
};

// After blending, which has found the pixel's end. Places that are left over get the id -1 and the weight 0.
template <typename T>
CUEXT_HOST_DEVICE void list_contributors(const Blend<T>& job, int64_t pixel, const Contributors<T>& out) {
  const int x = static_cast<int>(pixel % job.screen.width);
  const int y = static_cast<int>(pixel / job.screen.width);
  int place = job.bins.starts[y / kTileSide * job.screen.columns() + x / kTileSide];
  Advance<T> advance;
  for (int rank = 0; rank < out.count; ++rank) {
    int id = -1;
    T weight = 0;
    while (weight == 0 && place < job.ends[pixel]) {
      id = job.bins.ids[place++];
      weight = advance.take(Hit<T>(job.splats[id], static_cast<T>(x), static_cast<T>(y)));
    }
    out.ids[rank * job.screen.pixels() + pixel] = weight == 0 ? -1 : id;
    out.weights[rank * job.screen.pixels() + pixel] = weight;
  }
}

}  // namespace cuext::rasterizer
