// The data that the stages hand on: project, bin, blend, and back. All arrays are dense and on one device.
#pragma once

#include <cstdint>

#include "cuext/host_device.h"

namespace cuext::rasterizer {

constexpr int kTileSide = 16;
constexpr int kMaxHarmonics = 16;

struct Screen {
  int width;
  int height;

  CUEXT_HOST_DEVICE int columns() const { return (width + kTileSide - 1) / kTileSide; }
  CUEXT_HOST_DEVICE int rows() const { return (height + kTileSide - 1) / kTileSide; }
  CUEXT_HOST_DEVICE int tiles() const { return columns() * rows(); }
  CUEXT_HOST_DEVICE int64_t pixels() const { return int64_t{width} * height; }
};

// Matrices are 4 x 4, and act on row vectors.
template <typename T>
struct Camera {
  const T* view;
  const T* projection;  // from the world to clip space
  const T* position;
  double focal[2];  // Rounded to float, they would turn a long splat.
  T max_slope[2];   // of x / z and y / z, in the perspective Jacobian only
  T near;
};

// What is blended: the colour's channels, then depth and inverse depth if they are wanted.
struct Channels {
  int colors;
  bool depth;
  bool inverse_depth;

  CUEXT_HOST_DEVICE int count() const { return colors + (depth ? 1 : 0) + (inverse_depth ? 1 : 0); }
  // Of a splat's values, which a GPU reads four or eight at a time. The padding is zero.
  CUEXT_HOST_DEVICE int stride() const { return count() <= 4 ? 4 : (count() + 7) / 8 * 8; }
};

template <typename T>
struct Scene {
  int count;
  const T* means;
  const T* opacities;
  const T* scales;  // with rotations, or else covariances
  const T* rotations;
  const T* covariances;
  const T* features;  // or else harmonics
  const T* harmonics;
  int stored_harmonics;
  int used_harmonics;
  T scale_modifier;
  bool normalizes_rotations;
  bool antialiasing;
};

// A splat's own axes, in which it is round: the Cholesky factor of its inverse covariance. A pixel at the offset
// (dx, dy) from the splat has s = scale_x (dx - shear dy) and t = scale_y dy, and the alpha opacity 2^-(s^2 + t^2).
// The inverse covariance itself would not do, as its rounding loses the length of a thin splat.
template <typename T>
struct Whitening {
  T shear;
  T scale_x;
  T scale_y;
};

// What rounding to float took from a thin splat's x, y and shear, each as a fraction of the value. They keep its far
// ends in place to a millionth of a pixel, so that the same pixels pass the threshold as in double.
struct Remainders {
  enum Field { kX, kY, kShear };
  static constexpr int kBits = 10;
  static constexpr int kLargest = (1 << (kBits - 1)) - 1;
  static constexpr double kUnit = 0x1p-33;

  uint32_t word;  // Not bit-fields, which a GPU would load apart from the rest of a splat.

  CUEXT_HOST_DEVICE void add(Field field, int units) { word |= (units & ((1U << kBits) - 1)) << kBits * field; }

  template <typename T>
  CUEXT_HOST_DEVICE T fraction(Field field) const {
    return static_cast<T>(static_cast<int32_t>(word << (32 - kBits * (field + 1))) >> (32 - kBits)) * T(kUnit);
  }
};

// A Gaussian on the screen.
template <typename T>
struct alignas(16) Splat {
  T x;
  T y;
  Whitening<T> axes;
  T opacity;  // 0 if no pixel can blend it
  T depth;
  Remainders remainders;
};

template <typename T>
struct Projection {
  Scene<T> scene;
  Camera<T> camera;
  Screen screen;
  Channels channels;
  Splat<T>* splats;  // The backward pass has neither these nor the values: they are freed to make room for gradients.
  T* values;         // [count, channels.stride()]
};

// Tile t blends the splats ids[starts[t]] up to ids[starts[t + 1]], which are in the order of their depths.
struct Bins {
  const int32_t* starts;
  const int32_t* ids;
};

// Images, or their gradients. One that is absent is null.
template <typename T>
struct Planes {
  T* color;
  T* depth;
  T* inverse_depth;
  T* alpha;

  CUEXT_HOST_DEVICE T* of(int channel, Channels channels, Screen screen) const {
    if (channel < channels.colors) return color == nullptr ? nullptr : color + channel * screen.pixels();
    if (channel >= channels.count()) return nullptr;
    return channel == channels.colors && channels.depth ? depth : inverse_depth;
  }
};

template <typename T>
struct Blend {
  Screen screen;
  Channels channels;
  Bins bins;
  const Splat<T>* splats;
  const T* values;
  const T* background;  // for the colour's channels, or null
  T* light;             // for each pixel, the share of the background that shows
  int32_t* ends;        // for each pixel, the place in bins.ids after the last splat that it blends

  CUEXT_HOST_DEVICE T background_of(int channel) const {
    return background != nullptr && channel < channels.colors ? background[channel] : 0;
  }
};

// For each splat, a row of sums over its pixels. With u the loss's derivative by the logarithm of the splat's alpha
// and (s, t) the pixel in the splat's axes, they are the moments of u, and then the values' gradients.
enum Sum { kU, kUs, kUt, kUss, kUst, kUtt, kMoments };

CUEXT_HOST_DEVICE int sums_stride(Channels channels) { return kMoments + channels.count(); }

// Each is null if the scene lacks its input, or it is not wanted.
template <typename T>
struct SceneGradient {
  T* means;
  T* opacities;
  T* scales;
  T* rotations;
  T* covariances;
  T* harmonics;
  T* screen;  // [count, 3]: by the position in pixels, times screen_unit; then 0
  T screen_unit[2];
};

// Where each field of `Camera` begins in a row of its gradient.
enum CameraTerm { kView = 0, kProjection = 16, kPosition = 32, kFocal = 35, kMaxSlope = 37, kCameraTerms = 39 };

// The camera's gradient is the sum of these rows. Each is summed over some of the Gaussians, in a fixed order.
struct CameraGradient {
  int count;
  double* rows;  // [count, kCameraTerms]
};

// The first `count` splats that each pixel blends, as [count, height, width].
template <typename T>
struct Contributors {
  int count;
  int32_t* ids;
  T* weights;
};

}  // namespace cuext::rasterizer
