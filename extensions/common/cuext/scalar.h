// The floating-point storage types, without torch. Arithmetic is done in float, or in double for double arrays.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "cuext/host_device.h"

namespace cuext {

enum class Dtype { kFloat32, kFloat16, kBFloat16, kFloat64 };

// An array whose type is known only at run time: as a template parameter, it would multiply the build time.
// `Real` is double for kFloat64 and float for the rest. Conversions are named, since torch turns implicit ones off.
struct Array {
  void* data;
  Dtype dtype;

  template <typename Real>
  CUEXT_HOST_DEVICE Real get(int64_t index) const {
    if (sizeof(Real) == sizeof(double) || dtype == Dtype::kFloat32) return static_cast<const Real*>(data)[index];
    if (dtype == Dtype::kFloat16) return __half2float(static_cast<const __half*>(data)[index]);
    return __bfloat162float(static_cast<const __nv_bfloat16*>(data)[index]);
  }

  template <typename Real>
  CUEXT_HOST_DEVICE void set(int64_t index, Real value) const {
    if (sizeof(Real) == sizeof(double) || dtype == Dtype::kFloat32) {
      static_cast<Real*>(data)[index] = value;
    } else if (dtype == Dtype::kFloat16) {
      static_cast<__half*>(data)[index] = __float2half_rn(static_cast<float>(value));
    } else {
      static_cast<__nv_bfloat16*>(data)[index] = __float2bfloat16_rn(static_cast<float>(value));
    }
  }
};

}  // namespace cuext
