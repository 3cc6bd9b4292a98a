// The work for one point on one level, shared by both back ends.
//
// `point` is [D], `features` and `grad_features` are that point's [channels] on that level, and tables are whole.
// A point outside the unit cube has zero features and adds to no gradient.
#pragma once

#include <cmath>
#include <cstdint>

#include "backend.h"
#include "cuext/host_device.h"
#include "cuext/scalar.h"
#include "level.h"

namespace cuext::hash_encoder {

// The flat index in [count, levels, channels] of a point's first channel on a level.
CUEXT_HOST_DEVICE int64_t feature_entry(const Grid& grid, int64_t point, int level) {
  return (point * grid.levels + level) * grid.channels;
}

// Atomic on a GPU. On the CPU the caller gives each level to a single thread.
CUEXT_HOST_DEVICE void add_to_table(float* entry, float value) {
#ifdef __CUDA_ARCH__
  atomicAdd(entry, value);
#else
  *entry += value;
#endif
}

template <int D, typename T>
CUEXT_HOST_DEVICE void encode_point(const Level<D>& level, const float* point, const T* table, T* features) {
  if (!in_unit_cube<D>(point)) {
    for (int channel = 0; channel < level.channels(); ++channel) features[channel] = from_float<T>(0.0F);
    return;
  }
  const Cell<D> cell = level.locate(point);
  int64_t entries[1 << D];
  float weights[1 << D];
  CUEXT_UNROLL
  for (int corner = 0; corner < 1 << D; ++corner) {
    entries[corner] = level.corner_entry(cell, corner);
    weights[corner] = cell.weight(corner);
  }
  CUEXT_NO_UNROLL
  for (int channel = 0; channel < level.channels(); ++channel) {
    float sum = 0.0F;
    CUEXT_UNROLL
    for (int corner = 0; corner < 1 << D; ++corner) sum += weights[corner] * to_float(table[entries[corner] + channel]);
    features[channel] = from_float<T>(sum);
  }
}

// Adds the table's gradient for the channels from first_channel up to end_channel.
template <int D, typename T>
CUEXT_HOST_DEVICE void scatter_point(const Level<D>& level, const float* point, const T* grad_features,
                                     int first_channel, int end_channel, float* grad_table) {
  if (!in_unit_cube<D>(point)) return;
  const Cell<D> cell = level.locate(point);
  for (int corner = 0; corner < 1 << D; ++corner) {
    float* row = grad_table + level.corner_entry(cell, corner);
    const float weight = cell.weight(corner);
    CUEXT_NO_UNROLL
    for (int channel = first_channel; channel < end_channel; ++channel) {
      add_to_table(row + channel, weight * to_float(grad_features[channel]));
    }
  }
}

// Adds this level's part to grad_point [D]. It reads the table again, which saves keeping a Jacobian from forward.
template <int D, typename T>
CUEXT_HOST_DEVICE void differentiate_point(const Level<D>& level, const float* point, const T* table,
                                           const T* grad_features, float* grad_point) {
  if (!in_unit_cube<D>(point)) return;
  const Cell<D> cell = level.locate(point);
  float grad_blend[D] = {};
  CUEXT_NO_UNROLL
  for (int corner = 0; corner < 1 << D; ++corner) {
    const T* row = table + level.corner_entry(cell, corner);
    float grad_weight = 0.0F;
    CUEXT_NO_UNROLL
    for (int channel = 0; channel < level.channels(); ++channel) {
      grad_weight += to_float(row[channel]) * to_float(grad_features[channel]);
    }
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      float term = is_upper(corner, axis) ? grad_weight : -grad_weight;
      CUEXT_UNROLL
      for (int other = 0; other < D; ++other) term *= other == axis ? 1.0F : cell.share(corner, other);
      grad_blend[axis] += term;
    }
  }
  CUEXT_UNROLL
  for (int axis = 0; axis < D; ++axis) grad_point[axis] += grad_blend[axis] * cell.slope[axis];
}

// Adds the gradient of the total variation around the cell's lower corner, to that corner alone.
template <int D>
CUEXT_HOST_DEVICE void add_variation_at_point(const Level<D>& level, const float* point, const float* table,
                                              float weight, float* grad_table) {
  if (!in_unit_cube<D>(point)) return;
  Cell<D> cell = level.locate(point);
  const int64_t centre = level.vertex_entry(cell.lower);
  // Beyond the border the centre stands in for the missing neighbour, so the difference is zero.
  int64_t neighbours[D][2];
  CUEXT_UNROLL
  for (int axis = 0; axis < D; ++axis) {
    const uint32_t coordinate = cell.lower[axis];
    cell.lower[axis] = coordinate < level.resolution() ? coordinate + 1U : coordinate;
    neighbours[axis][0] = level.vertex_entry(cell.lower);
    cell.lower[axis] = coordinate > 0U ? coordinate - 1U : coordinate;
    neighbours[axis][1] = level.vertex_entry(cell.lower);
    cell.lower[axis] = coordinate;
  }
  CUEXT_NO_UNROLL
  for (int channel = 0; channel < level.channels(); ++channel) {
    float sum = 0.0F;
    float squares = 0.0F;
    CUEXT_UNROLL
    for (int axis = 0; axis < D; ++axis) {
      for (const int64_t neighbour : neighbours[axis]) {
        const float difference = table[centre + channel] - table[neighbour + channel];
        sum += difference;
        squares += difference * difference;
      }
    }
    add_to_table(grad_table + centre + channel, weight / (2.0F * D) * sum / sqrtf(squares + 1e-9F));
  }
}

}  // namespace cuext::hash_encoder
