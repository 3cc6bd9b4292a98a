// The spacing of each level's vertices. It is worked out here, on the host, for every back end.
//
// A resolution is the ceiling of base_resolution * exp2f(level * log2(per_level_scale)). A GPU's exp2f can be two ulps
// from the host's, so where that product is almost an integer it would give another resolution, and so other rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "backend.h"

namespace cuext::hash_encoder {

struct Series {
  float log2_scale;  // of the ratio between one level's resolution and the one before
  float base_resolution;
  bool clamped;  // as in Grid

  // With `ulps`, the resolution that an exp2f with that error gives. None has an error at an integer.
  uint32_t resolution(int level, int ulps = 0) const {
    const float exponent = static_cast<float>(level) * log2_scale;
    float growth = std::exp2(exponent);
    for (int step = 0; step < std::abs(ulps) && exponent != std::floor(exponent); ++step) {
      growth = std::nextafter(growth, ulps > 0 ? INFINITY : 0.0F);
    }
    if (clamped) return static_cast<uint32_t>(std::max(std::ceil(growth * base_resolution), 1.0F));
    return static_cast<uint32_t>(std::ceil(cells(growth))) + 1U;
  }

  Spacing spacing(int level, uint32_t resolution, bool align_corners) const {
    if (clamped) return {resolution, static_cast<float>(align_corners ? resolution - 1U : resolution)};
    return {resolution, cells(std::exp2(static_cast<float>(level) * log2_scale))};
  }

 private:
  // The cells across the unit cube, in the layouts that are not clamped.
  float cells(float growth) const { return std::max(std::fma(growth, base_resolution, -1.0F), 0.0F); }
};

}  // namespace cuext::hash_encoder
