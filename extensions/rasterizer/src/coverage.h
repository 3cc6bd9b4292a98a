// Which tiles and pixels a splat can reach.
//
// The originals blend a splat in every tile of a square of three sigmas. Only tiles of that square are taken here too,
// or the image would differ; of those, only the ones in which some pixel's alpha can pass the threshold.
#pragma once

#include "scalar.h"
#include "types.h"

namespace cuext::rasterizer {

constexpr double kMinAlpha = 1.0 / 255;

// From `begin` up to but excluding `end`.
struct Interval {
  int begin;
  int end;

  CUEXT_HOST_DEVICE int size() const { return end > begin ? end - begin : 0; }
};

// The square's tiles along one axis.
template <typename T>
CUEXT_HOST_DEVICE Interval square_tiles(T centre, int radius, int tiles) {
  const auto tile = [&](T pixel) { return static_cast<int>(clamped<T>(pixel / kTileSide, 0, tiles)); };
  return {tile(centre - radius), tile(centre + radius + (kTileSide - 1))};
}

template <typename T>
CUEXT_HOST_DEVICE T determinant(const Splat<T>& splat) {
  return std::fma(splat.xx, splat.yy, -splat.xy * splat.xy);
}

// The margins cover rounding, unless the ellipse is so thin that its determinant cancels. Then nothing is culled.
template <typename T>
CUEXT_HOST_DEVICE T reach_of(const Splat<T>& splat) {
  if (!(splat.opacity >= T(kMinAlpha))) return -1;
  if (!(splat.xx > 0 && determinant(splat) > T(1e-4) * splat.xx * splat.yy)) return INFINITY;
  return T(2.04) * std::log(255 * splat.opacity) + T(0.02);
}

// Whether the splat can reach a pixel from (left, top) to (right, bottom), inclusive.
template <typename T>
CUEXT_HOST_DEVICE bool reaches_box(const Splat<T>& splat, T left, T top, T right, T bottom) {
  const T x0 = left - splat.x;
  const T x1 = right - splat.x;
  const T y0 = top - splat.y;
  const T y1 = bottom - splat.y;
  const auto distance = [&](T dx, T dy) { return (splat.xx * dx + 2 * splat.xy * dy) * dx + splat.yy * dy * dy; };
  // The nearest point is on the box's column or row that is nearest to the centre.
  const T dx = clamped<T>(0, x0, x1);
  const T dy = clamped<T>(0, y0, y1);
  const T on_column = distance(dx, clamped(-splat.xy * dx * reciprocal(splat.yy), y0, y1));
  const T on_row = distance(clamped(-splat.xy * dy * reciprocal(splat.xx), x0, x1), dy);
  return !(std::fmin(on_column, on_row) > splat.reach);
}

// A splat's tiles, row by row. They are counted in one kernel and listed in another, so every product that feeds a sum
// is an explicit fma: the compiler must have no choice in how to round.
template <typename T>
class Coverage {
 public:
  CUEXT_HOST_DEVICE Coverage(const Splat<T>& splat, int radius, Screen screen)
      : splat_(splat),
        columns_(square_tiles(splat.x, radius, screen.columns())),
        rows_(splat.reach < 0 ? Interval{0, 0} : square_tiles(splat.y, radius, screen.rows())),
        determinant_(determinant(splat)),
        rightmost_dy_(-splat.xy * std::sqrt(splat.reach / (splat.yy * determinant_))) {}

  CUEXT_HOST_DEVICE Interval rows() const { return rows_; }

  CUEXT_HOST_DEVICE Interval columns(int row) const {
    if (!is_finite(rightmost_dy_)) return columns_;
    const T top = static_cast<T>(row * kTileSide) - splat_.y;
    const T bottom = top + (kTileSide - 1);
    const T left_dy = clamped(-rightmost_dy_, top, bottom);
    const T right_dy = clamped(rightmost_dy_, top, bottom);
    if (room(left_dy) < 0 && room(right_dy) < 0) return {0, 0};
    const auto tile = [&](T pixel) {
      return static_cast<int>(clamped<T>(pixel / kTileSide, columns_.begin, columns_.end));
    };
    return {tile(std::ceil(edge(left_dy, -1))), tile(std::floor(edge(right_dy, 1)) + kTileSide)};
  }

  CUEXT_HOST_DEVICE int count() const {
    int tiles = 0;
    for (int row = rows_.begin; row < rows_.end; ++row) tiles += columns(row).size();
    return tiles;
  }

 private:
  // Not negative where the line at dy meets the ellipse.
  CUEXT_HOST_DEVICE T room(T dy) const { return std::fma(-determinant_ * dy, dy, splat_.xx * splat_.reach); }

  CUEXT_HOST_DEVICE T edge(T dy, T side) const {
    return splat_.x + std::fma(-splat_.xy, dy, side * std::sqrt(std::fmax(room(dy), T(0)))) / splat_.xx;
  }

  Splat<T> splat_;
  Interval columns_;
  Interval rows_;
  T determinant_;
  T rightmost_dy_;
};

}  // namespace cuext::rasterizer
