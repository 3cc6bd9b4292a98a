// THC's arithmetic for any scalar type. Types of 16 bits compute as floats.
#ifndef CUEXT_PORTS_THC_NUMERICS_H
#define CUEXT_PORTS_THC_NUMERICS_H

#include <c10/macros/Macros.h>
#include <c10/util/Half.h>
#include <math.h>

#include <limits>
#include <type_traits>

#define CUEXT_FUNCTION(name) \
  static C10_HOST_DEVICE T name(T a) { return static_cast<T>(::name(static_cast<Real>(a))); }

template <typename T>
struct THCNumerics {
  using Real = std::conditional_t<std::is_same<T, double>::value || std::is_integral<T>::value, double, float>;
  using Limits = std::numeric_limits<T>;

  static C10_HOST_DEVICE T min() { return Limits::lowest(); }
  static C10_HOST_DEVICE T max() { return Limits::max(); }
  static C10_HOST_DEVICE T lower_bound() { return Limits::has_infinity ? T(-Limits::infinity()) : min(); }
  static C10_HOST_DEVICE T upper_bound() { return Limits::has_infinity ? Limits::infinity() : max(); }

  static C10_HOST_DEVICE bool lt(T a, T b) { return a < b; }
  static C10_HOST_DEVICE bool le(T a, T b) { return a <= b; }
  static C10_HOST_DEVICE bool gt(T a, T b) { return a > b; }
  static C10_HOST_DEVICE bool ge(T a, T b) { return a >= b; }
  static C10_HOST_DEVICE bool eq(T a, T b) { return a == b; }
  static C10_HOST_DEVICE bool ne(T a, T b) { return a != b; }
  static C10_HOST_DEVICE bool isnan(T a) { return ::isnan(static_cast<Real>(a)); }
  static C10_HOST_DEVICE bool isinf(T a) { return ::isinf(static_cast<Real>(a)); }

  static C10_HOST_DEVICE T add(T a, T b) { return a + b; }
  static C10_HOST_DEVICE T sub(T a, T b) { return a - b; }
  static C10_HOST_DEVICE T mul(T a, T b) { return a * b; }
  static C10_HOST_DEVICE T div(T a, T b) { return a / b; }
  static C10_HOST_DEVICE T neg(T a) { return -a; }
  static C10_HOST_DEVICE T cinv(T a) { return T(1) / a; }
  static C10_HOST_DEVICE T abs(T a) { return std::is_integral<T>::value ? (a < T(0) ? T(-a) : a) : fabs(a); }
  static C10_HOST_DEVICE T pow(T a, T b) {
    static_assert(!std::is_integral<T>::value, "there is no port of THCNumerics::pow for integers");
    return static_cast<T>(::pow(static_cast<Real>(a), static_cast<Real>(b)));
  }

  CUEXT_FUNCTION(atan)
  CUEXT_FUNCTION(ceil)
  CUEXT_FUNCTION(cos)
  CUEXT_FUNCTION(cosh)
  CUEXT_FUNCTION(erf)
  CUEXT_FUNCTION(erfc)
  CUEXT_FUNCTION(exp)
  CUEXT_FUNCTION(expm1)
  CUEXT_FUNCTION(fabs)
  CUEXT_FUNCTION(floor)
  CUEXT_FUNCTION(log)
  CUEXT_FUNCTION(log1p)
  CUEXT_FUNCTION(sin)
  CUEXT_FUNCTION(sinh)
  CUEXT_FUNCTION(sqrt)
  CUEXT_FUNCTION(tan)
  CUEXT_FUNCTION(tanh)
};

#undef CUEXT_FUNCTION

template <typename From, typename To>
struct ScalarConvert {
  static C10_HOST_DEVICE To to(From value) { return static_cast<To>(value); }
};

#endif
