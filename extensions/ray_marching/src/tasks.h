// Operations in which each element stands alone. A back end's for_each calls a task with every index.
#pragma once

#include "maths.h"

namespace cuext::ray_marching {

struct IntersectBox {
  const float* origins;     // [rays, 3]
  const float* directions;  // [rays, 3]
  const float* box;         // [6]
  float min_near;
  float* nears;  // [rays]
  float* fars;   // [rays]

  CUEXT_HOST_DEVICE void operator()(int64_t ray) const {
    const Line line(origins, directions, ray);
    const Interval inside = line.inside(box);
    const bool hit = line.finite() && inside.near <= inside.far;
    nears[ray] = hit ? greater(inside.near, min_near) : FLT_MAX;
    fars[ray] = hit ? inside.far : FLT_MAX;
  }
};

// Where a ray leaves a sphere about the origin, as a polar angle from +y and an azimuth, each scaled to [-1, 1].
struct IntersectSphere {
  const float* origins;     // [rays, 3]
  const float* directions;  // [rays, 3]
  float radius;
  float* angles;  // [rays, 2]

  CUEXT_HOST_DEVICE static float dot(const float* a, const float* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

  CUEXT_HOST_DEVICE void operator()(int64_t ray) const {
    constexpr float kPi = 3.14159265358979323846F;
    const float* origin = origins + 3 * ray;
    const float* direction = directions + 3 * ray;
    const float speed = dot(direction, direction);
    const float along = dot(origin, direction);
    const float t = (sqrtf(along * along - speed * (dot(origin, origin) - radius * radius)) - along) / speed;
    const float x = origin[0] + t * direction[0];
    const float y = origin[1] + t * direction[1];
    const float z = origin[2] + t * direction[2];
    angles[2 * ray] = atan2f(sqrtf(x * x + z * z), y) * (2 / kPi) - 1;
    angles[2 * ray + 1] = atan2f(z, x) * (1 / kPi);
  }
};

// Reads the low 10 bits of each coordinate.
struct EncodeMorton {
  const int32_t* coordinates;  // [cells, 3]
  int32_t* codes;              // [cells]

  CUEXT_HOST_DEVICE void operator()(int64_t cell) const {
    uint32_t code = 0;
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) code |= spread_bits(coordinates[3 * cell + axis] & 0x3FF) << axis;
    codes[cell] = static_cast<int32_t>(code);
  }
};

struct DecodeMorton {
  const int32_t* codes;  // [cells]
  int32_t* coordinates;  // [cells, 3]

  CUEXT_HOST_DEVICE void operator()(int64_t cell) const {
    const auto code = static_cast<uint32_t>(codes[cell]);
    CUEXT_UNROLL
    for (int axis = 0; axis < 3; ++axis) coordinates[3 * cell + axis] = static_cast<int32_t>(gather_bits(code >> axis));
  }
};

struct PackBits {
  const float* values;  // [8 * bytes]
  float threshold;
  uint8_t* bits;  // [bytes]

  CUEXT_HOST_DEVICE void operator()(int64_t byte) const {
    unsigned packed = 0;
    CUEXT_UNROLL
    for (int bit = 0; bit < 8; ++bit) packed |= values[8 * byte + bit] > threshold ? 1U << bit : 0U;
    bits[byte] = static_cast<uint8_t>(packed);
  }
};

}  // namespace cuext::ray_marching
