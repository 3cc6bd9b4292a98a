// Functions of single numbers.
#pragma once

#include <cmath>

#include "cuext/host_device.h"

namespace cuext::rasterizer {

// NaN gives `low`.
template <typename T>
CUEXT_HOST_DEVICE T clamped(T value, T low, T high) {
#ifdef __CUDA_ARCH__
  return std::fmin(std::fmax(value, low), high);
#else
  const T above = value > low ? value : low;  // On a CPU, those two would be calls.
  return above < high ? above : high;
#endif
}

// Not std::isfinite, which some host compilers' headers hide from GPU code.
template <typename T>
CUEXT_HOST_DEVICE bool is_finite(T value) {
  return std::fabs(value) < INFINITY;
}

// On a GPU these are one instruction each, as none needs to care for denormals.
#ifdef __CUDA_ARCH__
__device__ __forceinline__ float two_to_the(float power) {
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
  return result;
}

__device__ __forceinline__ float log_two(float value) {
  float result = 0;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

__device__ __forceinline__ float reciprocal(float value) {
  float result = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}
#else
template <typename T>
T two_to_the(T power) {
  return std::exp2(power);
}

template <typename T>
T log_two(T value) {
  return std::log2(value);
}

template <typename T>
T reciprocal(T value) {
  return 1 / value;
}
#endif

}  // namespace cuext::rasterizer
