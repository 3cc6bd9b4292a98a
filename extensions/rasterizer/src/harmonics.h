// Colour from real spherical harmonics, and its gradient.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "algebra.h"

namespace cuext::rasterizer {

// A number with its derivatives by a direction, so that one formula gives the basis and its gradient.
template <typename T>
struct Dual {
  T value;
  Vector<T> slope;

  CUEXT_HOST_DEVICE Dual operator+(const Dual& other) const { return {value + other.value, slope + other.slope}; }
  CUEXT_HOST_DEVICE Dual operator-(const Dual& other) const { return {value - other.value, slope - other.slope}; }
  CUEXT_HOST_DEVICE Dual operator*(T factor) const { return {value * factor, slope * factor}; }
  CUEXT_HOST_DEVICE Dual operator*(const Dual& other) const {
    return {value * other.value, slope * other.value + other.slope * value};
  }
};

// Calls visit(index, function) for each basis function at the unit vector.
template <typename T, typename Visit>
CUEXT_HOST_DEVICE void for_each_harmonic(const Vector<T>& direction, const Visit& visit) {
  const Dual<T> x{direction.x, {1, 0, 0}};
  const Dual<T> y{direction.y, {0, 1, 0}};
  const Dual<T> z{direction.z, {0, 0, 1}};
  const Dual<T> xx = x * x;
  const Dual<T> yy = y * y;
  const Dual<T> zz = z * z;
  const Dual<T> across = xx + yy;
  visit(0, Dual<T>{T(0.28209479177387814), {0, 0, 0}});
  visit(1, y * T(-0.4886025119029199));
  visit(2, z * T(0.4886025119029199));
  visit(3, x * T(-0.4886025119029199));
  visit(4, x * y * T(1.0925484305920792));
  visit(5, y * z * T(-1.0925484305920792));
  visit(6, (zz * 2 - across) * T(0.31539156525252005));
  visit(7, x * z * T(-1.0925484305920792));
  visit(8, (xx - yy) * T(0.5462742152960396));
  visit(9, y * (xx * 3 - yy) * T(-0.5900435899266435));
  visit(10, x * y * z * T(2.890611442640554));
  visit(11, y * (zz * 4 - across) * T(-0.4570457994644658));
  visit(12, z * (zz * 2 - across * 3) * T(0.3731763325901154));
  visit(13, x * (zz * 4 - across) * T(-0.4570457994644658));
  visit(14, z * (xx - yy) * T(1.445305721320277));
  visit(15, x * (xx - yy * 3) * T(-0.5900435899266435));
}

// Coefficient k of a channel has the gradient basis[k] times the channel's.
template <typename T>
struct HarmonicsGradient {
  T basis[kMaxHarmonics];
  T color[3];

  CUEXT_HOST_DEVICE T at(int index, int used) const {
    return index < 3 * used ? basis[index / 3] * color[index % 3] : 0;
  }
};

// One Gaussian's coefficients, seen from the camera.
template <typename T>
class Harmonics {
 public:
  CUEXT_HOST_DEVICE Harmonics(const Scene<T>& scene, const Camera<T>& camera, int64_t index)
      : used_(scene.used_harmonics) {
    const Vector<T> offset = vector_at(scene.means, index) - vector_at(camera.position, 0);
    const T squared = offset.dot(offset);
    nearness_ = squared > 0 ? 1 / std::sqrt(squared) : 0;
    direction_ = offset * nearness_;
    load(scene.harmonics, scene.stored_harmonics, index);
  }

  // Before it is clamped at 0.
  CUEXT_HOST_DEVICE Vector<T> color() const {
    Vector<T> sum{T(0.5), T(0.5), T(0.5)};
    for_each_harmonic(direction_, [&](int k, const Dual<T>& basis) {
      if (k < used_) sum = sum + vector_at(coefficients_, k) * basis.value;
    });
    return sum;
  }

  // Returns the mean's gradient, given that of the clamped colour.
  CUEXT_HOST_DEVICE Vector<T> differentiate(const Vector<T>& by_color, HarmonicsGradient<T>& gradient) const {
    const Vector<T> own = color();
    const Vector<T> upstream{own.x < 0 ? 0 : by_color.x, own.y < 0 ? 0 : by_color.y, own.z < 0 ? 0 : by_color.z};
    Vector<T> turn{0, 0, 0};
    for_each_harmonic(direction_, [&](int k, const Dual<T>& basis) {
      gradient.basis[k] = basis.value;
      if (k > 0 && k < used_) turn = turn + basis.slope * vector_at(coefficients_, k).dot(upstream);
    });
    gradient.color[0] = upstream.x;
    gradient.color[1] = upstream.y;
    gradient.color[2] = upstream.z;
    return (turn - direction_ * turn.dot(direction_)) * nearness_;
  }

 private:
  CUEXT_HOST_DEVICE void load(const T* all, int stored, int64_t index) {
    const T* own = all + index * stored * 3;
#ifdef __CUDA_ARCH__
    // A warp's rows lie far apart, so each load costs a cache lookup for every lane.
    if (stored % 4 == 0 && reinterpret_cast<uintptr_t>(all) % sizeof(float4) == 0) {
      static_assert(std::is_same_v<T, float>);
#pragma unroll
      for (int at = 0; at < 3 * kMaxHarmonics; at += 4) {
        if (at >= 3 * used_) break;
        const float4 four = *reinterpret_cast<const float4*>(own + at);
        coefficients_[at] = four.x;
        coefficients_[at + 1] = four.y;
        coefficients_[at + 2] = four.z;
        coefficients_[at + 3] = four.w;
      }
      return;
    }
#endif
    CUEXT_UNROLL
    for (int at = 0; at < 3 * kMaxHarmonics; ++at) {
      if (at < 3 * used_) coefficients_[at] = own[at];
    }
  }

  int used_;
  T nearness_;
  Vector<T> direction_;
  T coefficients_[3 * kMaxHarmonics] = {};
};

}  // namespace cuext::rasterizer
