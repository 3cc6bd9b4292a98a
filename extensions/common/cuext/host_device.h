// Marks code that the CPU and CUDA back ends share.
#pragma once

#ifdef __CUDACC__
#define CUEXT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CUEXT_HOST_DEVICE inline
#endif

// For GPU code only: unrolling keeps a small array in registers, and forbidding it keeps a loop of unknown length
// quick to compile. Host compilers would warn about the pragmas.
#ifdef __CUDA_ARCH__
#define CUEXT_UNROLL _Pragma("unroll")
#define CUEXT_NO_UNROLL _Pragma("unroll 1")
#else
#define CUEXT_UNROLL
#define CUEXT_NO_UNROLL
#endif
