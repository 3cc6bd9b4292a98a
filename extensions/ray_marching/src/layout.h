// The ways in which the interfaces describe packed samples.
#pragma once

#include <cstdint>

#include "cuext/host_device.h"

namespace cuext::ray_marching {

// The values are those of _ops.py.
enum class Flavor {
  kOwn,                // steps are (t, dt); a row of the ray table is (offset, count)
  kStableDreamfusion,  // steps are (t + dt, dt); rows as above
  kTorchNgp,  // steps are (dt, distance from the previous step's end to this one's); rows are (ray, offset, count)
};

CUEXT_HOST_DEVICE int table_columns(Flavor flavor) { return flavor == Flavor::kTorchNgp ? 3 : 2; }

struct Span {
  int64_t ray;  // negative if the row names no ray
  int64_t begin;
  int64_t end;
};

// A ray table from the caller, who may have put anything in it.
struct RayTable {
  const int32_t* rows;
  int64_t rays;
  int64_t samples;
  Flavor flavor;

  // A row that reaches outside the samples is empty.
  CUEXT_HOST_DEVICE Span span(int64_t row) const {
    const bool named = flavor == Flavor::kTorchNgp;
    const int32_t* range = named ? rows + 3 * row + 1 : rows + 2 * row;
    const int64_t ray = named ? range[-1] : row;
    const int64_t begin = range[0];
    const int64_t end = begin + range[1];
    if (ray < 0 || ray >= rays) return {-1, 0, 0};
    if (begin < 0 || end < begin || end > samples) return {ray, 0, 0};
    return {ray, begin, end};
  }
};

}  // namespace cuext::ray_marching
