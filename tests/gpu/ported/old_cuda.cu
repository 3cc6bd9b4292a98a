// Uses the ports of CUDA's runtime, CUB, Thrust and cuSPARSE.
#include <cuda_texture_types.h>
#include <cusparse.h>
#include <nvToolsExt.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <thrust/device_vector.h>
#include <thrust/system/cuda/experimental/pinned_allocator.h>

#include <cub/cub.cuh>
#include <cub/iterator/counting_input_iterator.cuh>

__device__ double atomicAdd(double* address, double value) {
  auto* bits = reinterpret_cast<unsigned long long*>(address);
  unsigned long long seen = *bits, expected;
  do {
    expected = seen;
    seen = atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(expected) + value));
  } while (seen != expected);
  return __longlong_as_double(seen);
}

__global__ void warp_kernel(double* out) {
  const int lane = cub::LaneId();
  int sum = lane;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down(sum, step);
  const double values[] = {double(sum),
                           double(__shfl(lane, 5)),
                           double(__shfl_xor(lane, 3)),
                           double(__shfl(__shfl_up(lane, 2), 9)),
                           double(__ballot(lane < 3)),
                           double(__any(lane == 7)),
                           double(__all(lane < 7)),
                           double(__shfl(cub::LaneMaskLt(), 4)),
                           double(cub::WARP_BALLOT(lane == 2, ~0U))};
  for (int i = 0; i < 9 && lane == 0; ++i) out[i] = values[i];
  atomicAdd(out + 9, 0.5);
}

std::vector<double> warp() {
  double* out = nullptr;
  cudaMallocManaged(&out, 10 * sizeof(double));
  out[9] = 0;
  const bool has_moved = cudaMemAdvise(out, 80, cudaMemAdviseSetPreferredLocation, 0) == cudaSuccess &&
                         cudaMemPrefetchAsync(out, 80, 0) == cudaSuccess;
  cudaGetLastError();
  nvtxRangePushA("warp");
  warp_kernel<<<1, 32>>>(out);
  cudaThreadSynchronize();
  nvtxRangePop();
  std::vector<double> values(out, out + 10);
  cudaFree(out);
  int can_move = 0;
  cudaDeviceGetAttribute(&can_move, cudaDevAttrConcurrentManagedAccess, 0);
  values.push_back(has_moved || can_move == 0);
  return values;
}

struct Square : thrust::unary_function<int, int> {
  __host__ __device__ result_type operator()(argument_type x) const { return x * x; }
};

std::vector<int> distinct_squares(std::vector<float> numbers) {
  const thrust::device_vector<float> given(numbers.begin(), numbers.end());
  thrust::device_vector<float> whole(given.size());
  thrust::transform(given.begin(), given.end(), whole.begin(), thrust::identity<int>());
  thrust::device_vector<int> squares(given.size());
  thrust::transform(whole.begin(), whole.end(), squares.begin(), Square());
  thrust::sort(thrust::device, squares.begin(), squares.end());
  const auto end = thrust::unique(squares.begin(), squares.end());
  thrust::host_vector<int, thrust::cuda::experimental::pinned_allocator<int>> pinned(squares.begin(), end);
  return {pinned.begin(), pinned.end()};
}

int largest_square_below(int count) {
  const cub::TransformInputIterator<int, Square, cub::CountingInputIterator<int>> squares(
      cub::CountingInputIterator<int>(0), Square());
  thrust::device_vector<int> out(1);
  size_t bytes = 0;
  cub::DeviceReduce::Reduce(nullptr, bytes, squares, out.data().get(), count, cub::Max(), 0);
  thrust::device_vector<char> scratch(bytes);
  cub::DeviceReduce::Reduce(scratch.data().get(), bytes, squares, out.data().get(), count, cub::Max(), 0);
  return out[0];
}

std::vector<double> constants() {
  using Chosen = cub::If<cub::Equals<int, float>::VALUE, char, double>::Type;
  return {sizeof(Chosen),
          cub::Int2Type<3>::VALUE,
          double(cub::DivideAndRoundUp(7, 2)),
          CUB_MAX(2, 5),
          CUB_ROUND_UP_NEAREST(9, 4),
          cub::FpLimits<float>::Lowest(),
          CUSPARSE_COOMM_ALG2 == CUSPARSE_SPMM_COO_ALG2};
}

std::vector<int> clock_rates() {
  cudaDeviceProp properties[1];
  cudaGetDeviceProperties(properties, 0);
  int core = 0, memory = 0;
  cudaDeviceGetAttribute(&core, cudaDevAttrClockRate, 0);
  cudaDeviceGetAttribute(&memory, cudaDevAttrMemoryClockRate, 0);
  return {properties[0].clockRate, (&properties[0])->memoryClockRate, core, memory};
}

int shared_pair() {
  const std::shared_ptr<thrust::pair<int, int>> pair = std::make_unique<thrust::pair<int, int>>(3, 4);
  return pair->second;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("warp", &warp).def("distinct_squares", &distinct_squares).def("largest_square_below", &largest_square_below);
  m.def("constants", &constants).def("clock_rates", &clock_rates).def("shared_pair", &shared_pair);
}
