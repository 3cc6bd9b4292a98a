// Marching a batch of rays: the arguments, and the work for one ray.
#pragma once

#include "layout.h"
#include "traversal.h"

namespace cuext::ray_marching {

struct Scene {
  Grid grid;
  Lattice lattice;
  Flavor flavor;
  int64_t rays;
  const float* origins;     // [rays, 3]
  const float* directions;  // [rays, 3]
  const float* nears;       // [rays]
  const float* fars;        // [rays]
  const float* jitter;      // one for each ray that is marched, in steps; or null

  CUEXT_HOST_DEVICE Line line(int64_t ray) const { return {origins, directions, ray}; }

  // `slot` is the ray's place among those that are marched.
  CUEXT_HOST_DEVICE Interval range(const Line& line, int64_t ray, int64_t slot) const {
    return reach(grid, lattice, line, {nears[ray], fars[ray]}, jitter != nullptr ? jitter[slot] : 0);
  }

  CUEXT_HOST_DEVICE bool cuts_short(const Line& line, int64_t ray) const {
    return is_cut_short(grid, lattice, line, {nears[ray], fars[ray]});
  }
};

struct alignas(8) Step {
  float first;
  float second;
};

CUEXT_HOST_DEVICE Step describe_step(Flavor flavor, float t, float dt, float previous_end) {
  if (flavor == Flavor::kTorchNgp) return {dt, (t + dt) - previous_end};
  return {flavor == Flavor::kOwn ? t : t + dt, dt};
}

struct Samples {
  float* positions;   // [size, 3]
  float* directions;  // [size, 3]
  Step* steps;        // [size]
  int64_t size;

  // Writes up to `limit` samples of the ray, from index `begin` on, and returns their number. The search starts at
  // the lattice point `from`, before which the ray has no sample.
  CUEXT_HOST_DEVICE int write_ray(const Scene& scene, const Line& line, Interval range, float from, int64_t begin,
                                  int limit) const {
    float previous_end = range.near;
    const auto write = [&](int index, float t, float dt, const float* position) {
      const int64_t sample = begin + index;
      CUEXT_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        positions[3 * sample + axis] = position[axis];
        directions[3 * sample + axis] = line.direction[axis];
      }
      steps[sample] = describe_step(scene.flavor, t, dt, previous_end);
      previous_end = t + dt;
    };
    return walk(scene.grid, scene.lattice, line, {from, range.far}, limit, write);
  }

  CUEXT_HOST_DEVICE void clear(int64_t sample) const {
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) positions[3 * sample + axis] = directions[3 * sample + axis] = 0;
    steps[sample] = {0, 0};
  }
};

// A number of samples, and whether any of the rays that they are on was cut short. The flag is the sign.
template <typename Integer>
CUEXT_HOST_DEVICE Integer flagged(Integer count, bool cut_short) {
  return cut_short ? ~count : count;
}

// Returns the number, and adds the flag to `cut_short`.
template <typename Integer>
CUEXT_HOST_DEVICE Integer unflagged(Integer value, bool& cut_short) {
  cut_short |= value < 0;
  return value < 0 ? ~value : value;
}

struct Tally {
  int64_t samples;  // that were found, whether they fit or not
  int64_t rays;
  int64_t cut_short;  // 1 if any ray was, else 0
};

// Marching into packed arrays takes three passes, and the ray table is all the memory that they share. Its last two
// columns hold (flagged count, bits of the first sample's t) after counting, (offset, the same bits) after the scan,
// and (offset, count) after writing.
struct March {
  Scene scene;
  int max_samples;     // of one ray
  int64_t max_offset;  // Offsets stop growing here, which cuts off the samples that do not fit.
  int32_t* table;      // [rays, table_columns(flavor)]
  Tally* tally;

  CUEXT_HOST_DEVICE int32_t* pair(int64_t ray) const { return table + (ray + 1) * table_columns(scene.flavor) - 2; }

  CUEXT_HOST_DEVICE void record_count(int64_t ray, int count, float first, bool cut_short) const {
    int32_t* entry = pair(ray);
    if (scene.flavor == Flavor::kTorchNgp) entry[-1] = static_cast<int32_t>(ray);
    entry[0] = flagged(count, cut_short && count < max_samples);
    entry[1] = bits_of(first);
  }

  CUEXT_HOST_DEVICE int32_t capped(int64_t offset) const {
    return static_cast<int32_t>(offset < max_offset ? offset : max_offset);
  }

  // After the scan. It reads only offsets, so other rays may be in their last pass.
  CUEXT_HOST_DEVICE int kept_samples(int64_t ray) const {
    return (ray + 1 < scene.rays ? pair(ray + 1)[0] : capped(tally->samples)) - pair(ray)[0];
  }
};

struct CountRay {
  March march;

  CUEXT_HOST_DEVICE void operator()(int64_t ray) const {
    const Scene& scene = march.scene;
    const Line line = scene.line(ray);
    const bool cut_short = scene.cuts_short(line, ray);
    float first = INFINITY;
    const auto note = [&](int, float t, float, const float*) { first = lesser(first, t); };
    const int count = walk(scene.grid, scene.lattice, line, scene.range(line, ray, ray), march.max_samples, note);
    march.record_count(ray, count, first, cut_short);
  }
};

// Zeroes the samples from `begin` on that are not in use. Its indices count from `begin`.
struct ClearPadding {
  Samples samples;
  int64_t begin;
  const int64_t* used;  // or null, if none from `begin` on is

  CUEXT_HOST_DEVICE void operator()(int64_t index) const {
    if (used == nullptr || begin + index >= *used) samples.clear(begin + index);
  }
};

// For inference: gives each live ray `steps` slots, with its next samples and then zeros.
struct MarchAlive {
  Scene scene;           // Its nears are where the rays have got to.
  const int32_t* alive;  // An entry that names no ray gets only zeros.
  int steps;
  Samples samples;

  CUEXT_HOST_DEVICE void operator()(int64_t slot) const {
    const int64_t ray = alive[slot];
    int written = 0;
    if (ray >= 0 && ray < scene.rays) {
      const Line line = scene.line(ray);
      const Interval range = scene.range(line, ray, slot);
      written = samples.write_ray(scene, line, range, range.near, slot * steps, steps);
    }
    for (; written < steps; ++written) samples.clear(slot * steps + written);
  }
};

}  // namespace cuext::ray_marching
