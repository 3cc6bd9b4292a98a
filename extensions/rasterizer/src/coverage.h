// Which tiles a splat can reach.
//
// The originals blend a splat in every tile of a square of three sigmas. Only tiles of that square are taken here too,
// or the image would differ; of those, only the ones in which some pixel's alpha can pass the threshold.
#pragma once

#include "falloff.h"

namespace cuext::rasterizer {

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

// A splat's tiles, row by row. They are counted in one kernel and listed in another, so every product that feeds a sum
// is an explicit fma: the compiler must have no choice in how to round.
template <typename T>
class Coverage {
 public:
  CUEXT_HOST_DEVICE Coverage(const Splat<T>& splat, int radius, Screen screen)
      : splat_(splat),
        columns_(square_tiles(splat.x, radius, screen.columns())),
        rows_(splat.opacity > 0 ? square_tiles(splat.y, radius, screen.rows()) : Interval{0, 0}),
        reach_(reach_of(splat.opacity)),
        width_(1 / splat.axes.scale_x) {
    const T lean = splat.axes.shear * splat.axes.scale_x / splat.axes.scale_y;
    rightmost_dy_ = lean * std::sqrt(reach_ / std::fma(lean, lean, T(1))) / splat.axes.scale_y;
  }

  CUEXT_HOST_DEVICE Interval rows() const { return rows_; }

  CUEXT_HOST_DEVICE Interval columns(int row) const {
    if (!is_finite(rightmost_dy_)) return columns_;
    const T top = static_cast<T>(row * kTileSide) - splat_.y;
    const T bottom = top + (kTileSide - 1);
    if (room(clamped<T>(0, top, bottom)) < 0) return {0, 0};
    const T left_dy = clamped(-rightmost_dy_, top, bottom);
    const T right_dy = clamped(rightmost_dy_, top, bottom);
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
  CUEXT_HOST_DEVICE T room(T dy) const {
    const T t = splat_.axes.scale_y * dy;
    return std::fma(-t, t, reach_);
  }

  CUEXT_HOST_DEVICE T edge(T dy, T side) const {
    return std::fma(side * width_, std::sqrt(std::fmax(room(dy), T(0))), std::fma(splat_.axes.shear, dy, splat_.x));
  }

  Splat<T> splat_;
  Interval columns_;
  Interval rows_;
  T reach_;
  T width_;  // pixels along a row for each unit of s
  T rightmost_dy_;
};

}  // namespace cuext::rasterizer
