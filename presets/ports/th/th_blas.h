// TH's BLAS for the CPU, by ATen's operators. Matrices are stored by columns.
#ifndef CUEXT_PORTS_TH_BLAS_H
#define CUEXT_PORTS_TH_BLAS_H

#include <ATen/ATen.h>

namespace cuext_ports {

template <typename T>
at::Tensor strided(const T* data, at::IntArrayRef sizes, at::IntArrayRef strides) {
  return at::from_blob(const_cast<T*>(data), sizes, strides, at::dtype<T>());
}

/// `rows` and `columns` are those after the transposition.
template <typename T>
at::Tensor matrix(char transposed, const T* data, int64_t rows, int64_t columns, int64_t step) {
  const bool is_plain = transposed == 'n' || transposed == 'N';
  return strided(data, {rows, columns}, {is_plain ? 1 : step, is_plain ? step : 1});
}

}  // namespace cuext_ports

#define CUEXT_TH_BLAS(Name, T)                                                                                         \
  inline void Name##_scal(int64_t n, T alpha, T* x, int64_t incx) {                                                    \
    for (int64_t i = 0; i < n; ++i) x[i * incx] = alpha == 0 ? 0 : alpha * x[i * incx];                                \
  }                                                                                                                    \
  inline void Name##_copy(int64_t n, const T* x, int64_t incx, T* y, int64_t incy) {                                   \
    for (int64_t i = 0; i < n; ++i) y[i * incy] = x[i * incx];                                                         \
  }                                                                                                                    \
  inline void Name##_axpy(int64_t n, T alpha, const T* x, int64_t incx, T* y, int64_t incy) {                          \
    for (int64_t i = 0; i < n; ++i) y[i * incy] += alpha * x[i * incx];                                                \
  }                                                                                                                    \
  inline T Name##_dot(int64_t n, const T* x, int64_t incx, const T* y, int64_t incy) {                                 \
    return cuext_ports::strided(x, {n}, {incx}).dot(cuext_ports::strided(y, {n}, {incy})).item<T>();                   \
  }                                                                                                                    \
  inline void Name##_gemv(char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,              \
                          int64_t incx, T beta, T* y, int64_t incy) {                                                  \
    if (trans != 'n' && trans != 'N') std::swap(m, n);                                                                 \
    cuext_ports::strided(y, {m}, {incy})                                                                               \
        .addmv_(cuext_ports::matrix(trans, a, m, n, lda), cuext_ports::strided(x, {n}, {incx}), beta, alpha);          \
  }                                                                                                                    \
  inline void Name##_ger(int64_t m, int64_t n, T alpha, const T* x, int64_t incx, const T* y, int64_t incy, T* a,      \
                         int64_t lda) {                                                                                \
    cuext_ports::matrix('n', a, m, n, lda)                                                                             \
        .addr_(cuext_ports::strided(x, {m}, {incx}), cuext_ports::strided(y, {n}, {incy}), 1, alpha);                  \
  }                                                                                                                    \
  inline void Name##_gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, const T* a, int64_t lda, \
                          const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {                                        \
    cuext_ports::matrix('n', c, m, n, ldc)                                                                             \
        .addmm_(cuext_ports::matrix(transa, a, m, k, lda), cuext_ports::matrix(transb, b, k, n, ldb), beta, alpha);    \
  }

CUEXT_TH_BLAS(THFloatBlas, float)
CUEXT_TH_BLAS(THDoubleBlas, double)
#undef CUEXT_TH_BLAS

#endif
