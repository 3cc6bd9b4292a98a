// THC's tensors.
#ifndef CUEXT_PORTS_THC_TENSOR_H
#define CUEXT_PORTS_THC_TENSOR_H

#include "tensor_functions.h"
#include "thc_state.h"

#include <c10/cuda/CUDAFunctions.h>

#ifndef THCAssertSameGPU
#define THCAssertSameGPU(condition) TORCH_CHECK((condition), "the tensors are not all on the current GPU")
#endif

#define CUEXT_WITH_STATE(...) THCState*, __VA_ARGS__
#define CUEXT_CUDA_TENSOR(Name, T)                                                                      \
  CUEXT_TENSOR_FUNCTIONS(Name, T, at::kCUDA, CUEXT_WITH_STATE)                                          \
  inline int Name##_getDevice(THCState*, const Name* t) { return t->device().index(); }                 \
  template <typename... Tensors>                                                                        \
  int Name##_checkGPU(THCState*, unsigned /*count*/, Tensors... tensors) {                              \
    for (const Name* t : {static_cast<const Name*>(tensors)...}) {                                      \
      if (t != nullptr && t->is_cuda() && t->device().index() != c10::cuda::current_device()) return 0; \
    }                                                                                                   \
    return 1;                                                                                           \
  }

CUEXT_CUDA_TENSOR(THCudaByteTensor, uint8_t)
CUEXT_CUDA_TENSOR(THCudaDoubleTensor, double)
CUEXT_CUDA_TENSOR(THCudaIntTensor, int)
CUEXT_CUDA_TENSOR(THCudaLongTensor, int64_t)
CUEXT_CUDA_TENSOR(THCudaTensor, float)
#undef CUEXT_CUDA_TENSOR
#undef CUEXT_WITH_STATE

#endif
