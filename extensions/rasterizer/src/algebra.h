// Vectors of three, and covariances.
#pragma once

#include <cstdint>

#include "types.h"

namespace cuext::rasterizer {

template <typename T>
struct Vector {
  T x;
  T y;
  T z;

  CUEXT_HOST_DEVICE Vector operator+(const Vector& other) const { return {x + other.x, y + other.y, z + other.z}; }
  CUEXT_HOST_DEVICE Vector operator-(const Vector& other) const { return {x - other.x, y - other.y, z - other.z}; }
  CUEXT_HOST_DEVICE Vector operator*(T factor) const { return {x * factor, y * factor, z * factor}; }
  CUEXT_HOST_DEVICE T dot(const Vector& other) const { return x * other.x + y * other.y + z * other.z; }
  CUEXT_HOST_DEVICE Vector cross(const Vector& other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
};

template <typename To, typename From>
CUEXT_HOST_DEVICE Vector<To> converted(const Vector<From>& v) {
  return {static_cast<To>(v.x), static_cast<To>(v.y), static_cast<To>(v.z)};
}

template <typename T>
CUEXT_HOST_DEVICE Vector<T> vector_at(const T* array, int64_t row) {
  return {array[3 * row], array[3 * row + 1], array[3 * row + 2]};
}

// The weights of x, y and z in one coordinate of [x, y, z, 1] times the matrix.
template <typename Real, typename T>
CUEXT_HOST_DEVICE Vector<Real> column(const T* matrix, int index) {
  return {matrix[index], matrix[4 + index], matrix[8 + index]};
}

template <typename Real, typename T>
CUEXT_HOST_DEVICE Real transformed(const Vector<Real>& point, const T* matrix, int index) {
  return point.dot(column<Real>(matrix, index)) + matrix[12 + index];
}

// It keeps its determinant, which would cancel if it were taken from the entries.
template <typename T>
struct Covariance2d {
  T xx;
  T xy;
  T yy;
  T determinant;

  CUEXT_HOST_DEVICE T trace() const { return xx + yy; }
};

template <typename T>
struct Symmetric {
  T xx;
  T xy;
  T xz;
  T yy;
  T yz;
  T zz;

  CUEXT_HOST_DEVICE Vector<T> operator*(const Vector<T>& v) const {
    return {xx * v.x + xy * v.y + xz * v.z, xy * v.x + yy * v.y + yz * v.z, xz * v.x + yz * v.y + zz * v.z};
  }

  // Adds the upper triangle of a b^T. The caller's terms must add up to a symmetric matrix.
  CUEXT_HOST_DEVICE void add_outer(const Vector<T>& a, const Vector<T>& b) {
    xx += a.x * b.x;
    xy += a.x * b.y;
    xz += a.x * b.z;
    yy += a.y * b.y;
    yz += a.y * b.z;
    zz += a.z * b.z;
  }
};

template <typename T>
struct Quaternion {
  T w;
  T x;
  T y;
  T z;

  CUEXT_HOST_DEVICE Quaternion operator*(T factor) const { return {w * factor, x * factor, y * factor, z * factor}; }
  CUEXT_HOST_DEVICE T dot(const Quaternion& q) const { return w * q.w + x * q.x + y * q.y + z * q.z; }

  // A column of the rotation's matrix, by the formula for a unit quaternion.
  CUEXT_HOST_DEVICE Vector<T> axis(int index) const {
    if (index == 0) return {1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)};
    if (index == 1) return {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)};
    return {2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)};
  }

  // The gradient, from those of the three axes.
  CUEXT_HOST_DEVICE Quaternion gradient(const Vector<T>& a, const Vector<T>& b, const Vector<T>& c) const {
    return Quaternion{z * (a.y - b.x) + y * (c.x - a.z) + x * (b.z - c.y),
                      y * (a.y + b.x) + z * (a.z + c.x) + w * (b.z - c.y) - 2 * x * (b.y + c.z),
                      x * (a.y + b.x) + z * (b.z + c.y) + w * (c.x - a.z) - 2 * y * (a.x + c.z),
                      x * (a.z + c.x) + y * (b.z + c.y) + w * (a.y - b.x) - 2 * z * (a.x + b.y)} *
           2;
  }
};

}  // namespace cuext::rasterizer
