// A splat as the pixels of one tile see it.
//
// Pixels work in the splat's own axes, from the tile's centre. Then no large terms cancel at a pixel, however long and
// thin the splat is: that happens once for the tile, and with compensated arithmetic.
#pragma once

#include "scalar.h"
#include "types.h"

namespace cuext::rasterizer {

constexpr double kMinAlpha = 1.0 / 255;

// A pixel's column or row, counted from the centre of its tile.
CUEXT_HOST_DEVICE int in_tile(int pixel) { return pixel % kTileSide - kTileSide / 2; }

// No pixel with a larger s^2 + t^2 is blended. The margins cover rounding.
template <typename T>
CUEXT_HOST_DEVICE T reach_of(T opacity) {
  return std::fma(T(1.02), log_two(255 * opacity), T(0.015));
}

// The offset from a splat's centre to a pixel along one axis, as a sum of two numbers.
template <typename T>
struct Offset {
  T high;
  T low;

  CUEXT_HOST_DEVICE Offset(T centre, T remainder, T pixel)
      : high(pixel - centre), low(std::fma(-centre, remainder, (pixel - high) - centre)) {}
};

// See `Splat` for s and t. Both passes must find the same values, so the rounding is spelled out.
template <typename T>
struct Falloff {
  T s;  // at the tile's centre
  T t;
  T s_by_x;
  T s_by_y;
  T t_by_y;
  T opacity;

  // These take coordinates from in_tile().
  CUEXT_HOST_DEVICE T s_at(T x, T y) const { return std::fma(s_by_x, x, std::fma(s_by_y, y, s)); }
  CUEXT_HOST_DEVICE T t_at(T y) const { return std::fma(t_by_y, y, t); }

  // Whether s^2 + t^2 is at most `reach` anywhere from (left, top) to (right, bottom).
  CUEXT_HOST_DEVICE bool within(T reach, T left, T top, T right, T bottom) const {
    const auto squared = [](T a, T b) { return a * a + b * b; };
    // The nearest point is on the box's row or column that is nearest to the splat's centre.
    const T centre_y = -t * reciprocal(t_by_y);
    const T row = clamped(centre_y, top, bottom);
    const T on_row = squared(clamped<T>(0, s_at(left, row), s_at(right, row)), t_at(row));
    const T column = clamped(-std::fma(s_by_y, centre_y, s) * reciprocal(s_by_x), left, right);
    const T best_y = -(std::fma(s_by_x, column, s) * s_by_y + t * t_by_y) * reciprocal(squared(s_by_y, t_by_y));
    const T y = clamped(best_y, top, bottom);
    return !(std::fmin(on_row, squared(s_at(column, y), t_at(y))) > reach);
  }
};

// For the tile that holds the pixel (x, y).
template <typename T>
CUEXT_HOST_DEVICE Falloff<T> falloff_of(const Splat<T>& splat, int x, int y) {
  const Remainders rest = splat.remainders;
  const Offset<T> dx(splat.x, rest.fraction<T>(Remainders::kX), static_cast<T>(x - in_tile(x)));
  const Offset<T> dy(splat.y, rest.fraction<T>(Remainders::kY), static_cast<T>(y - in_tile(y)));
  const Whitening<T>& axes = splat.axes;
  const T low = std::fma(-axes.shear, std::fma(rest.fraction<T>(Remainders::kShear), dy.high, dy.low), dx.low);
  return {axes.scale_x * (std::fma(-axes.shear, dy.high, dx.high) + low),
          axes.scale_y * (dy.high + dy.low),
          axes.scale_x,
          -axes.scale_x * axes.shear,
          axes.scale_y,
          splat.opacity};
}

}  // namespace cuext::rasterizer
