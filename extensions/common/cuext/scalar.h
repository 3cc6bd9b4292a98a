// The floating-point storage types, without torch. Arithmetic is always done in float.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "cuext/host_device.h"

namespace cuext {

enum class Dtype { kFloat32, kFloat16, kBFloat16 };

// Named conversions, because torch's builder turns the implicit ones off.
CUEXT_HOST_DEVICE float to_float(float value) { return value; }
CUEXT_HOST_DEVICE float to_float(const __half& value) { return __half2float(value); }
CUEXT_HOST_DEVICE float to_float(const __nv_bfloat16& value) { return __bfloat162float(value); }

// Rounds to the nearest T.
template <typename T>
CUEXT_HOST_DEVICE T from_float(float value) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half_rn(value);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __float2bfloat16_rn(value);
  } else {
    return value;
  }
}

template <typename T>
struct TypeTag {
  using type = T;
};

// Calls body(TypeTag<T>{}) with the type that `dtype` stands for.
template <typename Body>
void dispatch_dtype(Dtype dtype, const Body& body) {
  switch (dtype) {
    case Dtype::kFloat32:
      return body(TypeTag<float>{});
    case Dtype::kFloat16:
      return body(TypeTag<__half>{});
    case Dtype::kBFloat16:
      return body(TypeTag<__nv_bfloat16>{});
  }
}

}  // namespace cuext
