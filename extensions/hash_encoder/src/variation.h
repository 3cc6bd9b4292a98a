// The total-variation penalty, shared by both back ends.
#pragma once

#include <cmath>
#include <cstdint>

#include "backend.h"
#include "cell.h"
#include "cuext/host_device.h"
#include "cuext/scalar.h"
#include "level.h"

namespace cuext::hash_encoder {

// Calls add(entry, value) with the penalty's gradient around the cell's lower corner, for that corner alone.
template <int D, typename Real, typename Add>
CUEXT_HOST_DEVICE void add_variation(const Grid& grid, const Level<D>& level, const Point<D, Real>& point, Array table,
                                     Real weight, const Add& add) {
  if (point.inside == 0) return;
  Cell<D, Real> cell = level.locate(point);
  const int64_t centre = level.vertex_entry(cell.lower);
  // Beyond the border the centre stands in for the missing neighbour, so the difference is zero.
  int64_t neighbours[2 * D];
  CUEXT_UNROLL
  for (int axis = 0; axis < D; ++axis) {
    const uint32_t coordinate = cell.lower[axis];
    cell.lower[axis] = coordinate < level.resolution() ? coordinate + 1U : coordinate;
    neighbours[2 * axis] = level.vertex_entry(cell.lower);
    cell.lower[axis] = coordinate > 0U ? coordinate - 1U : coordinate;
    neighbours[2 * axis + 1] = level.vertex_entry(cell.lower);
    cell.lower[axis] = coordinate;
  }
  CUEXT_NO_UNROLL
  for (int channel = 0; channel < grid.channels; ++channel) {
    const Real* values = static_cast<const Real*>(table.data) + channel;
    Real sum = 0;
    Real squares = 0;
    CUEXT_UNROLL
    for (int neighbour = 0; neighbour < 2 * D; ++neighbour) {
      const Real difference = values[centre] - values[neighbours[neighbour]];
      sum += difference;
      squares += difference * difference;
    }
    add(centre + channel, weight / (2 * D) * sum / std::sqrt(squares + static_cast<Real>(1e-9)));
  }
}

}  // namespace cuext::hash_encoder
