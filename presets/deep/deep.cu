// Like most research extensions, this gives nvcc torch's and pybind11's headers.
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <torch/extension.h>

__host__ __device__ float square(float value) { return value * value; }

__global__ void square_each(float* values) { values[threadIdx.x] = square(values[threadIdx.x]); }

void square_in_place(const torch::Tensor& values) {
  TORCH_CHECK(values.is_contiguous() && values.numel() <= 1024, "values must be contiguous and few");
  float* data = values.data_ptr<float>();
  if (!values.is_cuda()) {
    for (int64_t i = 0; i < values.numel(); ++i) data[i] = square(data[i]);
    return;
  }
  square_each<<<1, values.numel(), 0, at::cuda::getCurrentCUDAStream(values.get_device())>>>(data);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("square_in_place", &square_in_place); }
