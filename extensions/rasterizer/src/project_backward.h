// From a splat's sums over its pixels to the gradients of its Gaussian.
#pragma once

#include <cstdint>

#include "project.h"

namespace cuext::rasterizer {

template <typename T>
struct GaussianGradient {
  Vector<T> mean;
  T opacity;
  T screen[2];
  Symmetric<T> covariance;  // by each of the nine entries alone
  Vector<T> scale;
  Quaternion<T> rotation;
};

// By the opacity, the position and the covariance on the screen, and through those by the mean and the covariance.
template <typename T>
CUEXT_HOST_DEVICE void differentiate_footprint(const Projection<T>& job, int64_t index, const T* sums,
                                               GaussianGradient<T>& out) {
  const Camera<T>& camera = job.camera;
  const Footprint<T> print(job.scene, camera, index);
  const Conic<T> conic = print.inverse();
  out.opacity = sums[kU] / job.scene.opacities[index];
  out.screen[0] = -(conic.xx * sums[kUx] + conic.xy * sums[kUy]);
  out.screen[1] = -(conic.xy * sums[kUx] + conic.yy * sums[kUy]);

  // With A the inverse covariance and M the second moments, the covariance's gradient is A M A / 2.
  const T am[2][2] = {{conic.xx * sums[kUxx] + conic.xy * sums[kUxy], conic.xx * sums[kUxy] + conic.xy * sums[kUyy]},
                      {conic.xy * sums[kUxx] + conic.yy * sums[kUxy], conic.xy * sums[kUxy] + conic.yy * sums[kUyy]}};
  T by_xx = (am[0][0] * conic.xx + am[0][1] * conic.xy) / 2;
  T by_xy = (am[0][0] * conic.xy + am[0][1] * conic.yy) / 2;
  T by_yy = (am[1][0] * conic.xy + am[1][1] * conic.yy) / 2;
  if (job.scene.antialiasing && print.area_ratio > T(kMinAreaRatio)) {
    // The dimming's logarithm is half the difference of the two determinants' logarithms.
    const T sharp = 1 / (print.area_ratio * print.determinant);
    by_xx += sums[kU] / 2 * ((print.yy - T(kDilation)) * sharp - conic.xx);
    by_xy += sums[kU] / 2 * (-print.xy * sharp - conic.xy);
    by_yy += sums[kU] / 2 * ((print.xx - T(kDilation)) * sharp - conic.yy);
  }

  const Channels channels = job.channels;
  T by_depth = channels.depth ? sums[kMoments + channels.colors] : 0;
  if (channels.inverse_depth) by_depth -= sums[kMoments + channels.count() - 1] / (print.depth * print.depth);

  const T by_covariance[2][2] = {{by_xx, by_xy}, {by_xy, by_yy}};
  const T size[2] = {static_cast<T>(job.screen.width), static_cast<T>(job.screen.height)};
  CUEXT_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    const T* row = by_covariance[axis];
    out.covariance.add_outer(print.jacobian[axis], print.jacobian[0] * row[0] + print.jacobian[1] * row[1]);
    const Vector<T> by_jacobian = (print.spread[0] * row[0] + print.spread[1] * row[1]) * 2;
    by_depth -= by_jacobian.dot(print.jacobian[axis]) / print.depth;
    if (!print.slope_clamped[axis]) {
      const T by_slope = -by_jacobian.dot(column(camera.view, 2)) * camera.focal[axis] / print.depth;
      out.mean = out.mean + column(camera.view, axis) * (by_slope / print.depth);
      by_depth -= by_slope * print.slope[axis] / print.depth;
    }
    const Vector<T> ndc_slope = column(camera.projection, axis) - column(camera.projection, 3) * print.ndc[axis];
    out.mean = out.mean + ndc_slope * (out.screen[axis] * size[axis] / 2 * print.inverse_w);
  }
  out.mean = out.mean + column(camera.view, 2) * by_depth;
}

template <typename T>
CUEXT_HOST_DEVICE void differentiate_shape(const Scene<T>& scene, int64_t index, GaussianGradient<T>& out) {
  const Quaternion<T> stored = stored_rotation(scene, index);
  const T shrink = rotation_scale(scene, stored);
  const Quaternion<T> q = stored * shrink;
  T by_scale[3];
  Vector<T> by_axis[3];
  CUEXT_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const T scale = scene.scale_modifier * scene.scales[3 * index + axis];
    const Vector<T> by_arm = out.covariance * q.axis(axis) * (2 * scale);
    by_scale[axis] = by_arm.dot(q.axis(axis)) * scene.scale_modifier;
    by_axis[axis] = by_arm * scale;
  }
  out.scale = {by_scale[0], by_scale[1], by_scale[2]};
  const Quaternion<T> g = q.gradient(by_axis[0], by_axis[1], by_axis[2]);
  const T radial = scene.normalizes_rotations ? g.dot(q) : 0;
  out.rotation = Quaternion<T>{g.w - radial * q.w, g.x - radial * q.x, g.y - radial * q.y, g.z - radial * q.z} * shrink;
}

template <typename T, typename... Values>
CUEXT_HOST_DEVICE void store_row(T* array, int64_t index, Values... values) {
  if (array == nullptr) return;
  T* at = array + index * sizeof...(values);
  ((*at++ = values), ...);
}

// Writes all of a Gaussian's gradients but those of its harmonics, which it returns for the back end to write.
template <typename T>
CUEXT_HOST_DEVICE HarmonicsGradient<T> project_backward(const Projection<T>& job, int64_t index, const T* all_sums,
                                                        const SceneGradient<T>& result) {
  const Channels channels = job.channels;
  const T* sums = all_sums + index * sums_stride(channels);
  GaussianGradient<T> out{};
  HarmonicsGradient<T> harmonics{};

  // One that no pixel blended gets zeros, whatever its inputs hold.
  bool blended = false;
  CUEXT_UNROLL
  for (int at = 0; at < kMoments; ++at) blended |= sums[at] != 0;
  CUEXT_NO_UNROLL
  for (int at = kMoments; at < sums_stride(channels) && !blended; ++at) blended = sums[at] != 0;
  if (blended) {
    if (job.scene.harmonics != nullptr) {
      const Vector<T> by_color = vector_at(sums + kMoments, 0);
      out.mean = Harmonics<T>(job.scene, job.camera, index).differentiate(by_color, harmonics);
    }
    differentiate_footprint(job, index, sums, out);
    if (job.scene.covariances == nullptr) differentiate_shape(job.scene, index, out);
  }

  const Symmetric<T>& c = out.covariance;
  store_row(result.means, index, out.mean.x, out.mean.y, out.mean.z);
  store_row(result.opacities, index, out.opacity);
  store_row(result.scales, index, out.scale.x, out.scale.y, out.scale.z);
  store_row(result.rotations, index, out.rotation.w, out.rotation.x, out.rotation.y, out.rotation.z);
  store_row(result.covariances, index, c.xx, 2 * c.xy, 2 * c.xz, c.yy, 2 * c.yz, c.zz);
  store_row(result.screen, index, out.screen[0] * result.screen_unit[0], out.screen[1] * result.screen_unit[1], T(0));
  return harmonics;
}

}  // namespace cuext::rasterizer
