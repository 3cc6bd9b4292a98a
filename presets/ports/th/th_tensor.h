// TH's tensors.
#ifndef CUEXT_PORTS_TH_TENSOR_H
#define CUEXT_PORTS_TH_TENSOR_H

#include "tensor_functions.h"

#define CUEXT_NO_STATE(...) __VA_ARGS__
CUEXT_TENSOR_FUNCTIONS(THByteTensor, uint8_t, at::kCPU, CUEXT_NO_STATE)
CUEXT_TENSOR_FUNCTIONS(THDoubleTensor, double, at::kCPU, CUEXT_NO_STATE)
CUEXT_TENSOR_FUNCTIONS(THFloatTensor, float, at::kCPU, CUEXT_NO_STATE)
CUEXT_TENSOR_FUNCTIONS(THIntTensor, int, at::kCPU, CUEXT_NO_STATE)
CUEXT_TENSOR_FUNCTIONS(THLongTensor, int64_t, at::kCPU, CUEXT_NO_STATE)
#undef CUEXT_NO_STATE

#endif
