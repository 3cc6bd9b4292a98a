// From a Gaussian in space to a splat on the screen.
#pragma once

#include <cstdint>

#include "algebra.h"
#include "coverage.h"
#include "harmonics.h"

namespace cuext::rasterizer {

constexpr double kDilation = 0.3;         // pixels squared, added to both variances
constexpr double kMinAreaRatio = 2.5e-5;  // of the determinants before and after that
constexpr double kMaxRadius = 1 << 30;

template <typename T>
CUEXT_HOST_DEVICE Quaternion<T> stored_rotation(const Scene<T>& scene, int64_t index) {
  const T* q = scene.rotations + 4 * index;
  return {q[0], q[1], q[2], q[3]};
}

template <typename T>
CUEXT_HOST_DEVICE T rotation_scale(const Scene<T>& scene, const Quaternion<T>& stored) {
  return scene.normalizes_rotations ? 1 / std::sqrt(stored.dot(stored)) : 1;
}

template <typename T>
CUEXT_HOST_DEVICE Symmetric<T> covariance_of(const Scene<T>& scene, int64_t index) {
  if (scene.covariances != nullptr) {
    const T* c = scene.covariances + 6 * index;
    return {c[0], c[1], c[2], c[3], c[4], c[5]};
  }
  const Quaternion<T> stored = stored_rotation(scene, index);
  const Quaternion<T> rotation = stored * rotation_scale(scene, stored);
  Symmetric<T> sum{};
  CUEXT_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Vector<T> arm = rotation.axis(axis) * (scene.scale_modifier * scene.scales[3 * index + axis]);
    sum.add_outer(arm, arm);
  }
  return sum;
}

template <typename T>
struct Conic {
  T xx;
  T xy;
  T yy;
};

// The steps of a Gaussian's projection that its gradient needs again.
template <typename T>
struct Footprint {
  Vector<T> mean;
  T depth;
  T inverse_w;
  T ndc[2];
  T slope[2];
  bool slope_clamped[2];
  Vector<T> jacobian[2];  // the rows of d(pixel) / d(world)
  Vector<T> spread[2];    // the covariance times each of them
  T xx;                   // the covariance on the screen, after dilation
  T xy;
  T yy;
  T determinant;
  T area_ratio;

  CUEXT_HOST_DEVICE Footprint(const Scene<T>& scene, const Camera<T>& camera, int64_t index)
      : mean(vector_at(scene.means, index)),
        depth(transformed(mean, camera.view, 2)),
        inverse_w(1 / (transformed(mean, camera.projection, 3) + T(1e-7))) {
    const Symmetric<T> covariance = covariance_of(scene, index);
    CUEXT_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      ndc[axis] = transformed(mean, camera.projection, axis) * inverse_w;
      const T exact = transformed(mean, camera.view, axis) / depth;
      slope[axis] = clamped(exact, -camera.max_slope[axis], camera.max_slope[axis]);
      slope_clamped[axis] = slope[axis] != exact;
      jacobian[axis] =
          (column(camera.view, axis) - column(camera.view, 2) * slope[axis]) * (camera.focal[axis] / depth);
      spread[axis] = covariance * jacobian[axis];
    }
    const T sharp_xx = jacobian[0].dot(spread[0]);
    const T sharp_yy = jacobian[1].dot(spread[1]);
    xx = sharp_xx + T(kDilation);
    xy = jacobian[0].dot(spread[1]);
    yy = sharp_yy + T(kDilation);
    determinant = xx * yy - xy * xy;
    area_ratio = (sharp_xx * sharp_yy - xy * xy) / determinant;
  }

  // Of the covariance on the screen.
  CUEXT_HOST_DEVICE Conic<T> inverse() const {
    const T scale = 1 / determinant;
    return {yy * scale, -xy * scale, xx * scale};
  }

  // Antialiasing dims a splat by as much as dilation has spread it.
  CUEXT_HOST_DEVICE T dimming(const Scene<T>& scene) const {
    return scene.antialiasing ? std::sqrt(std::fmax(area_ratio, T(kMinAreaRatio))) : 1;
  }
};

// In double, as the originals do: it decides on which side of a tile's edge a square ends.
template <typename T>
CUEXT_HOST_DEVICE T to_pixels(T ndc, int size) {
  return static_cast<T>(((ndc + 1.0) * size - 1.0) * 0.5);
}

// Returns the radius, or 0 for a Gaussian that is too near, off the screen or not finite.
template <typename T>
CUEXT_HOST_DEVICE int make_splat(const Projection<T>& job, int64_t index, Splat<T>& splat) {
  if (!(transformed(vector_at(job.scene.means, index), job.camera.view, 2) > job.camera.near)) return 0;
  const Footprint<T> print(job.scene, job.camera, index);
  const Conic<T> conic = print.inverse();
  splat = {to_pixels(print.ndc[0], job.screen.width),
           to_pixels(print.ndc[1], job.screen.height),
           conic.xx,
           conic.xy,
           conic.yy,
           job.scene.opacities[index] * print.dimming(job.scene),
           print.depth,
           -1};
  const T all = splat.x + splat.y + splat.xx + splat.xy + splat.yy + splat.opacity + splat.depth + print.determinant;
  if (!is_finite(all)) return 0;
  const T half_trace = (print.xx + print.yy) / 2;
  const T variance = half_trace + std::sqrt(std::fmax(T(0.1), half_trace * half_trace - print.determinant));
  if (!(variance > 0)) return 0;
  const int radius = static_cast<int>(std::fmin(std::ceil(3 * std::sqrt(variance)), T(kMaxRadius)));
  if (square_tiles(splat.x, radius, job.screen.columns()).size() == 0) return 0;
  if (square_tiles(splat.y, radius, job.screen.rows()).size() == 0) return 0;
  splat.reach = reach_of(splat);
  return radius;
}

// Values are written only for a splat that can be blended.
template <typename T>
CUEXT_HOST_DEVICE void project(const Projection<T>& job, int64_t index, int32_t* radii) {
  Splat<T> splat{0, 0, 0, 0, 0, 0, 0, -1};
  radii[index] = make_splat(job, index, splat);
  job.splats[index] = splat;
  if (splat.reach < 0) return;

  T* values = job.values + index * job.channels.stride();
  int channel = job.channels.colors;
  if (job.scene.harmonics != nullptr) {
    const Vector<T> color = Harmonics<T>(job.scene, job.camera, index).color();
    values[0] = color.x < 0 ? 0 : color.x;
    values[1] = color.y < 0 ? 0 : color.y;
    values[2] = color.z < 0 ? 0 : color.z;
  } else {
    for (int at = 0; at < channel; ++at) values[at] = job.scene.features[index * channel + at];
  }
  if (job.channels.depth) values[channel++] = splat.depth;
  if (job.channels.inverse_depth) values[channel++] = 1 / splat.depth;
  CUEXT_NO_UNROLL
  for (; channel < job.channels.stride(); ++channel) values[channel] = 0;
}

}  // namespace cuext::rasterizer
