// One level of the grid: which cell holds a point, and which row of the table holds a vertex.
//
// Trained tables depend on every rounding and every overflow in this file.
#pragma once

#include <cmath>
#include <cstdint>

#include "backend.h"
#include "cuext/host_device.h"

namespace cuext::hash_encoder {

CUEXT_HOST_DEVICE uint32_t hash_factor(int axis) {
  constexpr uint32_t kFactors[kMaxDims] = {1U, 2654435761U, 805459861U, 3674653429U, 2097192037U};
  return kFactors[axis];
}

// False for NaN too.
template <int D>
CUEXT_HOST_DEVICE bool in_unit_cube(const float* point) {
  bool inside = true;
  CUEXT_UNROLL
  for (int axis = 0; axis < D; ++axis) inside &= point[axis] >= 0.0F && point[axis] <= 1.0F;
  return inside;
}

// The corners of a cell are numbered so that bit `axis` is set for those on the upper side of that axis.
CUEXT_HOST_DEVICE bool is_upper(int corner, int axis) { return ((corner >> axis) & 1) != 0; }

template <int D>
struct Cell {
  uint32_t lower[D];  // the coordinates of corner 0
  float blend[D];     // the upper side's share, from 0 to 1
  float slope[D];     // d blend / d point

  // The share of the corner's side along one axis.
  CUEXT_HOST_DEVICE float share(int corner, int axis) const {
    return is_upper(corner, axis) ? blend[axis] : 1.0F - blend[axis];
  }

  CUEXT_HOST_DEVICE float weight(int corner) const {
    float product = 1.0F;
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) product *= share(corner, axis);
    return product;
  }
};

template <int D>
class Level {
 public:
  // Build it on the device that uses it: a GPU's exp2f can be an ulp from the host's, which may change resolution().
  CUEXT_HOST_DEVICE Level(const Grid& grid, int index)
      : start_(grid.offsets[index] * grid.channels),
        rows_(static_cast<uint32_t>(grid.offsets[index + 1] - grid.offsets[index])),
        channels_(grid.channels),
        scale_(fmaxf(fmaf(exp2f(static_cast<float>(index) * grid.log2_scale), grid.base_resolution, -1.0F), 0.0F)),
        shift_(grid.align_corners ? 0.0F : 0.5F),
        smoothstep_(grid.smoothstep) {
    // The stride wraps at 2^32. Some very fine levels then seem to fit and are not hashed, as in torch-ngp.
    const uint32_t side = resolution() + (grid.align_corners ? 0U : 1U);
    uint32_t stride = 1;
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      strides_[axis] = stride <= rows_ ? stride : 0U;
      if (stride <= rows_) stride *= side;
    }
    hashed_ = !grid.tiled && stride > rows_;
  }

  CUEXT_HOST_DEVICE int channels() const { return channels_; }
  CUEXT_HOST_DEVICE uint32_t resolution() const { return static_cast<uint32_t>(ceilf(scale_)) + 1U; }

  // `point` must be in the unit cube.
  CUEXT_HOST_DEVICE Cell<D> locate(const float* point) const {
    Cell<D> cell;
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      const float position = fmaf(point[axis], scale_, shift_);  // Fused by name, so that both devices round alike.
      cell.lower[axis] = static_cast<uint32_t>(position);
      const float fraction = position - static_cast<float>(cell.lower[axis]);
      cell.blend[axis] = smoothstep_ ? fraction * fraction * (3.0F - 2.0F * fraction) : fraction;
      cell.slope[axis] = smoothstep_ ? 6.0F * fraction * (1.0F - fraction) * scale_ : scale_;
    }
    return cell;
  }

  // The flat index in the table of the vertex's first channel. It is inside this level for any coordinates at all.
  CUEXT_HOST_DEVICE int64_t vertex_entry(const uint32_t (&vertex)[D]) const {
    uint32_t hash = 0;
    uint32_t dense = 0;
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      hash ^= vertex[axis] * hash_factor(axis);
      dense += vertex[axis] * strides_[axis];
    }
    const uint32_t key = hashed_ ? hash : dense;
    const uint32_t row = (rows_ & (rows_ - 1U)) == 0U ? key & (rows_ - 1U) : key % rows_;
    return start_ + static_cast<int64_t>(row) * channels_;
  }

  CUEXT_HOST_DEVICE int64_t corner_entry(const Cell<D>& cell, int corner) const {
    uint32_t vertex[D];
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) vertex[axis] = cell.lower[axis] + (is_upper(corner, axis) ? 1U : 0U);
    return vertex_entry(vertex);
  }

 private:
  int64_t start_;
  uint32_t rows_;
  int channels_;
  float scale_;
  float shift_;
  bool smoothstep_;
  bool hashed_;
  uint32_t strides_[D];
};

}  // namespace cuext::hash_encoder
