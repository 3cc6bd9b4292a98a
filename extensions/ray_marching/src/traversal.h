// How one ray steps through the occupancy grid.
//
// A ray's samples lie on its lattice: the values that t takes when the step is added again and again in float32. Every
// fused multiply-add here is explicit, and no other can form, so all back ends and kernels find the same samples.
#pragma once

#include "maths.h"

namespace cuext::ray_marching {

constexpr int kMaxCascades = 32;
constexpr int kMaxResolution = 1024;

// Cascade c covers the cube of half-width min(2^c, bound), with one bit for each cell, in Morton order.
struct Grid {
  const uint8_t* bits;
  float bound;
  float inverse_bound;
  int last_cascade;
  uint32_t cascade_bytes;
  float last_cell;
  float half_resolution;
  float cell_width;  // in half-widths
  bool contract;
};

// `resolution` is a power of two from 2 to kMaxResolution.
inline Grid make_grid(const uint8_t* bits, float bound, int cascades, int resolution, bool contract) {
  const auto cells = static_cast<float>(resolution);
  const auto bytes = static_cast<uint32_t>(resolution * resolution * resolution / 8);
  return {bits, bound, 1 / bound, cascades - 1, bytes, cells - 1, cells / 2, 2 / cells, contract};
}

// The limits are positive and gamma is not negative, so steps never shrink along a ray.
struct Lattice {
  float dt_min;
  float dt_max;
  float gamma;

  CUEXT_HOST_DEVICE float step(float t) const { return clamp(t * gamma, dt_min, dt_max); }

  // The t from which float32 might not add the step, for a ray that starts at `start`.
  CUEXT_HOST_DEVICE float horizon(float start) const {
    constexpr float kResolvable = 8388608;                         // float32 cannot add a step to more steps than this
    const bool keeps_up = start >= 0 && gamma * kResolvable >= 1;  // The step grows with t until it is dt_max.
    return kResolvable * (keeps_up ? dt_max : step(start));
  }
};

CUEXT_HOST_DEVICE Interval inside_cube(const Grid& grid, const Line& line) {
  const float cube[6] = {-grid.bound, -grid.bound, -grid.bound, grid.bound, grid.bound, grid.bound};
  return line.inside(cube);
}

// The part of a ray's lattice to follow: from `near`, moved on by `jitter` steps, to below the result's `far`.
// Every step in it advances t, so no loop over it can hang. A ray that cannot be followed gets an empty interval.
CUEXT_HOST_DEVICE Interval reach(const Grid& grid, const Lattice& lattice, const Line& line, Interval asked,
                                 float jitter) {
  constexpr float kLongRay = 65536;  // steps
  constexpr Interval kNothing{0, 0};
  const float start = fmaf(lattice.step(asked.near), jitter, asked.near);
  const float dt = lattice.step(start);
  const float limit = lattice.horizon(start);
  if (!line.finite() || !(start < asked.far) || !(fabsf(start) < limit)) return kNothing;
  if (asked.far - start > kLongRay * dt) {
    // Outside the cube a ray only meets its surface again, which is not worth following towards infinity.
    const Interval inside = inside_cube(grid, line);
    if (!(inside.near <= lesser(inside.far, limit)) || !is_finite(inside.far)) return kNothing;
    asked.far = lesser(asked.far, inside.far);
  }
  return {start, lesser(asked.far, limit)};
}

// Whether `reach` has to leave out a part of the ray that is inside the cube, as float32 cannot step there.
CUEXT_HOST_DEVICE bool is_cut_short(const Grid& grid, const Lattice& lattice, const Line& line, Interval asked) {
  const float limit = lattice.horizon(asked.near);
  const bool starts = asked.near > -limit;
  if (!(asked.near < asked.far) || (starts && asked.far <= limit) || !line.finite()) return false;
  const Interval inside = inside_cube(grid, line);
  const float first_lost = greater(inside.near, starts ? greater(asked.near, limit) : asked.near);
  return is_finite(inside.far) && first_lost <= lesser(asked.far, inside.far);
}

struct Probe {
  float position[3];
  bool occupied;
  float resume;  // Later lattice points below this are passed over.
};

// Looks at the lattice point t, whose step is dt. It reads within the grid's bits whatever the arguments are.
CUEXT_HOST_DEVICE Probe probe(const Grid& grid, const Line& line, float t, float dt) {
  Probe result;
  float norm = 0;
  CUEXT_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    result.position[axis] = clamp(fmaf(t, line.direction[axis], line.origin[axis]), -grid.bound, grid.bound);
    norm = greater(norm, fabsf(result.position[axis]));
  }

  // The first cascade that holds the point and has cells wider than the step: frexp's exponent, clamped.
  const int exponent = (bits_of(greater(greater(norm, dt * grid.half_resolution), 0.5F)) >> 23) - 126;
  const int cascade = exponent < grid.last_cascade ? exponent : grid.last_cascade;
  const float half_width = lesser(power_of_two(cascade), grid.bound);
  const float inverse_half_width = greater(power_of_two(-cascade), grid.inverse_bound);

  const bool contracted = grid.contract && norm > 1;
  if (contracted) {
    const float scale = (2 - 1 / norm) / norm;
    CUEXT_UNROLL
    for (float& coordinate : result.position) coordinate *= scale;
  }

  uint32_t code = 0;
  float to_exit = INFINITY;
  CUEXT_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const float place = fmaf(result.position[axis], inverse_half_width, 1) * grid.half_resolution;
    const auto cell = static_cast<int32_t>(clamp(place, 0, grid.last_cell));
    code += spread_bits(cell) << axis;
    const float first_face = bits_of(line.direction[axis]) < 0 ? -1 : grid.cell_width - 1;
    const float face = fmaf(static_cast<float>(cell), grid.cell_width, first_face);
    to_exit = lesser(to_exit, fmaf(face, half_width, -result.position[axis]) * line.inverse[axis]);
  }
  const uint32_t byte = cascade * grid.cascade_bytes + (code >> 3);
  result.occupied = (grid.bits[byte] >> (code & 7) & 1) != 0;
  result.resume = result.occupied || contracted ? t : t + greater(to_exit, 0);
  return result;
}

// Calls emit(index, t, dt, position) for each of the first `limit` samples in `range`, and returns their number.
template <typename Emit>
CUEXT_HOST_DEVICE int walk(const Grid& grid, const Lattice& lattice, const Line& line, Interval range, int limit,
                           const Emit& emit) {
  int count = 0;
  float t = range.near;
  while (t < range.far && count < limit) {
    const float dt = lattice.step(t);
    const Probe found = probe(grid, line, t, dt);
    if (found.occupied) emit(count++, t, dt, found.position);
    if (found.resume >= range.far) break;
    t += dt;
    while (t < found.resume) t += lattice.step(t);
  }
  return count;
}

}  // namespace cuext::ray_marching
