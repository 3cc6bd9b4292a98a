// Uses the port of THC, and headers that came with others.
#include <THC/THC.h>
#include <torch/extension.h>

#include <THC/THCDeviceTensor.cuh>
#include <THC/THCNumerics.cuh>

extern THCState* state;
THCState* state = at::globalContext().lazyInitCUDA();

namespace {

/// a is [3, 4], b is [4, 5] and v is [4].
std::vector<at::Tensor> blas(at::Tensor a, at::Tensor b, at::Tensor v) {
  const at::cuda::CUDAGuard guard(a.device());
  at::Tensor plain = a.new_ones({3, 5}), turned = a.new_ones({5, 3}), product = a.new_ones(3), back = a.new_ones(5);
  at::Tensor outer = a.new_ones({3, 4}), sum = a.new_ones({3, 5}), rows = a.new_ones({3, 5});
  float *pa = a.data<float>(), *pb = b.data<float>(), *pv = v.data<float>();
  THCudaBlas_Sgemm(state, 'n', 'n', 5, 3, 4, 2, pb, 5, pa, 4, 3, plain.data<float>(), 5);
  THCudaBlas_Sgemm(state, 't', 't', 3, 5, 4, 1, pa, 4, pb, 5, 0, turned.data<float>(), 3);
  THCudaBlas_Sgemv(state, 't', 4, 3, 2, pa, 4, pv, 1, 3, product.data<float>(), 1);
  THCudaBlas_Sgemv(state, 'n', 5, 4, 1, pb, 5, pv, 1, 0, back.data<float>(), 1);
  THCudaBlas_Sger(state, 4, 3, 2, pv, 1, pa, 4, outer.data<float>(), 4);
  THCudaBlas_SgemmStridedBatched(state, 'n', 'n', 5, 1, 4, 1, pb, 5, 0, pa, 1, 4, 0, rows.data<float>(), 1, 5, 3);

  const float* on_host[] = {pb, pa, sum.data<float>()};
  auto pointers = static_cast<const float**>(THCudaMalloc(state, sizeof on_host));
  THCudaCheck(
      cudaMemcpyAsync(pointers, on_host, sizeof on_host, cudaMemcpyHostToDevice, THCState_getCurrentStream(state)));
  THCudaBlas_SgemmBatched(state, 'n', 'n', 5, 3, 4, 1, pointers, 5, pointers + 1, 4, 1, (float**)pointers + 2, 5, 1);
  THCudaFree(state, pointers);

  at::Tensor ha = a.to(at::kHalf), hb = b.to(at::kHalf), halves = ha.new_ones({3, 5});
  THCudaBlas_Hgemm(state, 'n', 'n', 5, 3, 4, 1, hb.data<at::Half>(), 5, ha.data<at::Half>(), 4, 0,
                   halves.data<at::Half>(), 5);
  THCublasCheck(cublasSetPointerMode(THCState_getCurrentBlasHandle(state), CUBLAS_POINTER_MODE_HOST));
  const float dot = THCudaBlas_Sdot(state, 4, pv, 1, pb, 5);
  return {plain, turned, product, back, outer, rows, sum, halves.to(at::kFloat), a.new_full({}, dot)};
}

__global__ void exp_of_positives(THCDeviceTensor<float, 2> in, THCDeviceTensor<float, 2> out) {
  const int row = blockIdx.x, column = threadIdx.x;
  if (column >= in.getSize(1)) return;
  const at::Half rounded = ScalarConvert<float, at::Half>::to(in[row][column]);
  const bool is_positive = THCNumerics<at::Half>::gt(rounded, 0);
  out[row].data()[column] = is_positive ? THCNumerics<float>::exp(in[row][column]) : THCNumerics<float>::min();
}

void launch(THCState* state, THCudaTensor* in, THCudaTensor* out) {
  THCAssertSameGPU(THCudaTensor_checkGPU(state, 2, in, out));
  THCudaTensor_resizeAs(state, out, in);
  THCudaTensor_zero(state, out);
  const int rows = THCudaTensor_size(state, in, 0);
  const int threads = THCRoundUp(static_cast<int>(THCudaTensor_size(state, in, 1)), 32);
  exp_of_positives<<<THCCeilDiv(2 * rows - 1, 2), threads, 0, at::globalContext().getCurrentCUDAStream()>>>(
      toDeviceTensor<float, 2>(state, in), toDeviceTensor<float, 2>(state, out));
}

at::Tensor exp_or_lowest(at::Tensor x) {
  at::Tensor out = x.new_empty(0);
  launch(at::globalContext().getTHCState(), x.unsafeGetTensorImpl(), out.unsafeGetTensorImpl());
  return out;
}

}  // namespace

void bind_thc(py::module& m) { m.def("cuda_blas", &blas).def("exp_or_lowest", &exp_or_lowest); }
