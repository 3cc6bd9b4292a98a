// Small functions that give the same bits on the CPU and on a GPU.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "cuext/host_device.h"

namespace cuext::ray_marching {

// These two ignore a NaN, as fminf and fmaxf do. On the host those would be calls into libm.
CUEXT_HOST_DEVICE float lesser(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b || std::isnan(b) ? a : b;
#endif
}

CUEXT_HOST_DEVICE float greater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b || std::isnan(b) ? a : b;
#endif
}

// A NaN gives `low`.
CUEXT_HOST_DEVICE float clamp(float value, float low, float high) { return lesser(greater(value, low), high); }

CUEXT_HOST_DEVICE bool is_finite(float value) { return fabsf(value) <= FLT_MAX; }

CUEXT_HOST_DEVICE int32_t bits_of(float value) {
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

CUEXT_HOST_DEVICE float float_from_bits(int32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// For exponents from -126 to 127.
CUEXT_HOST_DEVICE float power_of_two(int exponent) { return float_from_bits((127 + exponent) << 23); }

// Moves bit i of a 10-bit value to bit 3i. The halves that a product adds never overlap, so it acts as a shift and an
// or.
CUEXT_HOST_DEVICE uint32_t spread_bits(uint32_t value) {
  value = (value * ((1U << 16) + 1)) & 0x030000FFU;
  value = (value * ((1U << 8) + 1)) & 0x0300F00FU;
  value = (value * ((1U << 4) + 1)) & 0x030C30C3U;
  return (value * ((1U << 2) + 1)) & 0x09249249U;
}

// Moves bit 3i to bit i, for i below 10.
CUEXT_HOST_DEVICE uint32_t gather_bits(uint32_t value) {
  value &= 0x09249249U;
  value = (value | value >> 2) & 0x030C30C3U;
  value = (value | value >> 4) & 0x0300F00FU;
  value = (value | value >> 8) & 0x030000FFU;
  return (value | value >> 16) & 0x3FFU;
}

struct Interval {
  float near;
  float far;
};

struct Line {
  float origin[3];
  float direction[3];
  float inverse[3];  // 1 / direction

  CUEXT_HOST_DEVICE Line(const float* origins, const float* directions, int64_t index) {
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      origin[axis] = origins[3 * index + axis];
      direction[axis] = directions[3 * index + axis];
      inverse[axis] = 1.0F / direction[axis];
    }
  }

  CUEXT_HOST_DEVICE bool finite() const {
    bool result = true;
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) result = result && is_finite(origin[axis]) && is_finite(direction[axis]);
    return result;
  }

  // Where a finite line is inside the box of three minima and three maxima. A miss has near > far.
  CUEXT_HOST_DEVICE Interval inside(const float* box) const {
    Interval result{-INFINITY, INFINITY};
    bool missed = false;
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float low = box[axis] - origin[axis];
      const float high = box[axis + 3] - origin[axis];
      if (is_finite(inverse[axis])) {
        result.near = greater(result.near, lesser(low * inverse[axis], high * inverse[axis]));
        result.far = lesser(result.far, greater(low * inverse[axis], high * inverse[axis]));
        missed = missed || !(low <= high);
      } else {
        missed = missed || !(low <= 0 && high >= 0);
      }
    }
    return missed ? Interval{INFINITY, -INFINITY} : result;
  }
};

}  // namespace cuext::ray_marching
