// THC's BLAS, by cuBLAS on the current stream. Matrices are stored by columns.
#ifndef CUEXT_PORTS_THC_BLAS_H
#define CUEXT_PORTS_THC_BLAS_H

#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <cublas_v2.h>

#include <algorithm>
#include <climits>

#include "thc_state.h"

namespace cuext_ports {

/// A size, which cuBLAS takes as an int.
struct BlasSize {
  BlasSize(int64_t size) : value(static_cast<int>(size)) {
    TORCH_CHECK(size <= INT_MAX, "cuBLAS takes sizes up to ", INT_MAX, ", not ", size);
  }
  operator int() const { return value; }

  int value;
};

inline cublasOperation_t operation(char letter) {
  if (letter == 'n' || letter == 'N') return CUBLAS_OP_N;
  TORCH_CHECK(letter == 't' || letter == 'T' || letter == 'c' || letter == 'C', "no such transposition: ", letter);
  return CUBLAS_OP_T;
}

/// The step between columns means nothing if there is only one, but cuBLAS checks it.
inline int leading(char transposed, int rows, int columns, int step) {
  if (operation(transposed) != CUBLAS_OP_N) std::swap(rows, columns);
  return columns <= 1 ? std::max(rows, 1) : step;
}

}  // namespace cuext_ports

#define CUEXT_GEMM_SIZES \
  char transa, char transb, cuext_ports::BlasSize m, cuext_ports::BlasSize n, cuext_ports::BlasSize k
#define CUEXT_GEMM_START \
  at::cuda::getCurrentCUDABlasHandle(), cuext_ports::operation(transa), cuext_ports::operation(transb), m, n, k
#define CUEXT_LDA cuext_ports::leading(transa, m, k, lda)
#define CUEXT_LDB cuext_ports::leading(transb, k, n, ldb)
#define CUEXT_LDC cuext_ports::leading('n', m, n, ldc)

#define CUEXT_THC_BLAS(X, T, Size)                                                                                     \
  inline T THCudaBlas_##X##dot(THCState*, Size n, const T* x, Size incx, const T* y, Size incy) {                      \
    T sum = 0;                                                                                                         \
    TORCH_CUDABLAS_CHECK(cublas##X##dot(at::cuda::getCurrentCUDABlasHandle(), n, x, incx, y, incy, &sum));             \
    return sum;                                                                                                        \
  }                                                                                                                    \
  inline void THCudaBlas_##X##gemv(THCState*, char trans, Size m, Size n, T alpha, const T* a, Size lda, const T* x,   \
                                   Size incx, T beta, T* y, Size incy) {                                               \
    TORCH_CUDABLAS_CHECK(cublas##X##gemv(at::cuda::getCurrentCUDABlasHandle(), cuext_ports::operation(trans), m, n,    \
                                         &alpha, a, cuext_ports::leading('n', m, n, lda), x, incx, &beta, y, incy));   \
  }                                                                                                                    \
  inline void THCudaBlas_##X##ger(THCState*, Size m, Size n, T alpha, const T* x, Size incx, const T* y, Size incy,    \
                                  T* a, Size lda) {                                                                    \
    TORCH_CUDABLAS_CHECK(cublas##X##ger(at::cuda::getCurrentCUDABlasHandle(), m, n, &alpha, x, incx, y, incy, a,       \
                                        cuext_ports::leading('n', m, n, lda)));                                        \
  }                                                                                                                    \
  inline void THCudaBlas_##X##gemm(THCState*, CUEXT_GEMM_SIZES, T alpha, const T* a, Size lda, const T* b, Size ldb,   \
                                   T beta, T* c, Size ldc) {                                                           \
    TORCH_CUDABLAS_CHECK(cublas##X##gemm(CUEXT_GEMM_START, &alpha, a, CUEXT_LDA, b, CUEXT_LDB, &beta, c, CUEXT_LDC));  \
  }                                                                                                                    \
  inline void THCudaBlas_##X##gemmBatched(THCState*, CUEXT_GEMM_SIZES, T alpha, const T* const* a, Size lda,           \
                                          const T* const* b, Size ldb, T beta, T* const* c, Size ldc, Size count) {    \
    TORCH_CUDABLAS_CHECK(                                                                                              \
        cublas##X##gemmBatched(CUEXT_GEMM_START, &alpha, a, CUEXT_LDA, b, CUEXT_LDB, &beta, c, CUEXT_LDC, count));     \
  }                                                                                                                    \
  inline void THCudaBlas_##X##gemmStridedBatched(THCState*, CUEXT_GEMM_SIZES, T alpha, const T* a, Size lda,           \
                                                 int64_t stride_a, const T* b, Size ldb, int64_t stride_b, T beta,     \
                                                 T* c, Size ldc, int64_t stride_c, Size count) {                       \
    TORCH_CUDABLAS_CHECK(cublas##X##gemmStridedBatched(CUEXT_GEMM_START, &alpha, a, CUEXT_LDA, stride_a, b, CUEXT_LDB, \
                                                       stride_b, &beta, c, CUEXT_LDC, stride_c, count));               \
  }

CUEXT_THC_BLAS(S, float, cuext_ports::BlasSize)
CUEXT_THC_BLAS(D, double, cuext_ports::BlasSize)

/// Sums in single precision.
inline void THCudaBlas_Hgemm(THCState*, CUEXT_GEMM_SIZES, float alpha, const at::Half* a, cuext_ports::BlasSize lda,
                             const at::Half* b, cuext_ports::BlasSize ldb, float beta, at::Half* c,
                             cuext_ports::BlasSize ldc) {
  TORCH_CUDABLAS_CHECK(cublasSgemmEx(CUEXT_GEMM_START, &alpha, a, CUDA_R_16F, CUEXT_LDA, b, CUDA_R_16F, CUEXT_LDB,
                                     &beta, c, CUDA_R_16F, CUEXT_LDC));
}

#undef CUEXT_THC_BLAS
#undef CUEXT_GEMM_SIZES
#undef CUEXT_GEMM_START
#undef CUEXT_LDA
#undef CUEXT_LDB
#undef CUEXT_LDC

#endif
