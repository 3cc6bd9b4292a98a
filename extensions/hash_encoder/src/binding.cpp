// The only file that includes torch. It checks arguments, guards the device and picks the back end.
//
// Messages use the argument names of the Python interface. Whatever the caller passes, nothing gets beyond this file
// that could make a back end read or write out of bounds.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>
#include <vector>

#include "backend.h"

namespace cuext::hash_encoder {
namespace {

// Python's GridSpec: offsets, per_level_scale, base_resolution, tiled, align_corners, smoothstep.
using GridSpec = std::tuple<std::vector<int64_t>, double, double, bool, bool, bool>;

constexpr double kMaxResolution = 2147483648.0;  // Coordinates are 32-bit.

template <typename... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw pybind11::value_error(c10::str(message...));
}

void check_matrix(const at::Tensor& tensor, const char* name, const at::Tensor& inputs) {
  require(tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested(), name, " must be a dense tensor");
  require(tensor.is_cpu() || tensor.is_cuda(), name, " must be on the CPU or a CUDA device, not ", tensor.device());
  require(tensor.device() == inputs.device(), name, " is on ", tensor.device(), ", but inputs is on ", inputs.device());
  require(tensor.dim() == 2, name, " must have 2 dimensions, not shape ", tensor.sizes());
}

Dtype dtype_of(const at::Tensor& tensor, const char* name) {
  switch (tensor.scalar_type()) {
    case at::kFloat:
      return Dtype::kFloat32;
    case at::kHalf:
      return Dtype::kFloat16;
    case at::kBFloat16:
      return Dtype::kBFloat16;
    default:
      throw pybind11::type_error(c10::str(name, " must be float32, float16 or bfloat16, not ", tensor.scalar_type()));
  }
}

void check_offsets(const std::vector<int64_t>& offsets, int64_t rows) {
  require(offsets.size() >= 2 && offsets.size() <= kMaxLevels + 1, "offsets must have 2 to ", kMaxLevels + 1,
          " entries, one more than there are levels, not ", offsets.size());
  require(offsets.front() >= 0, "offsets must not be negative, but starts at ", offsets.front());
  for (size_t i = 1; i < offsets.size(); ++i) {
    require(offsets[i] > offsets[i - 1] && offsets[i] - offsets[i - 1] <= std::numeric_limits<uint32_t>::max(),
            "offsets must rise by 1 to 2^32 - 1 rows a level, but goes from ", offsets[i - 1], " to ", offsets[i]);
  }
  require(offsets.back() <= rows, "offsets ends at ", offsets.back(), ", but embeddings has only ", rows, " rows");
}

Grid checked_grid(const at::Tensor& inputs, const at::Tensor& embeddings, const GridSpec& spec) {
  const auto& [offsets, per_level_scale, base_resolution, tiled, align_corners, smoothstep] = spec;
  check_matrix(inputs, "inputs", inputs);
  check_matrix(embeddings, "embeddings", inputs);
  if (inputs.scalar_type() != at::kFloat) throw pybind11::type_error("inputs must be float32");
  const int64_t dims = inputs.size(1);
  const int64_t channels = embeddings.size(1);
  require(dims >= 1 && dims <= kMaxDims, "inputs must have 1 to ", kMaxDims, " coordinates a point, not ", dims);
  require(channels >= 1 && channels <= std::numeric_limits<int>::max(), "embeddings cannot have ", channels,
          " channels");
  check_offsets(offsets, embeddings.size(0));
  const int levels = static_cast<int>(offsets.size()) - 1;
  require(base_resolution >= 1 && base_resolution <= kMaxResolution, "base_resolution must be from 1 to 2^31, not ",
          base_resolution);
  require(std::isfinite(per_level_scale) && per_level_scale > 0, "per_level_scale must be positive and finite, not ",
          per_level_scale);
  const double last_resolution = base_resolution * std::pow(per_level_scale, levels - 1);
  require(std::round(last_resolution) <= kMaxResolution, "per_level_scale gives the last level a resolution of ",
          last_resolution, ", but the limit is 2^31");

  Grid grid{};
  grid.dims = static_cast<int>(dims);
  grid.levels = levels;
  grid.channels = static_cast<int>(channels);
  grid.log2_scale = static_cast<float>(std::log2(per_level_scale));
  grid.base_resolution = static_cast<float>(base_resolution);
  grid.tiled = tiled;
  grid.align_corners = align_corners;
  grid.smoothstep = smoothstep;
  std::copy(offsets.begin(), offsets.end(), grid.offsets);
  return grid;
}

int64_t feature_count(const Grid& grid) { return static_cast<int64_t>(grid.levels) * grid.channels; }

// Returns it contiguous.
at::Tensor checked_grad_outputs(const at::Tensor& grad_outputs, const at::Tensor& inputs, const Grid& grid) {
  check_matrix(grad_outputs, "grad_outputs", inputs);
  require(grad_outputs.size(0) == inputs.size(0) && grad_outputs.size(1) == feature_count(grid),
          "grad_outputs must have the outputs' shape, not ", grad_outputs.sizes());
  return grad_outputs.contiguous();
}

// Runs `job` on the device of `inputs`, unless there are no points.
void run(const at::Tensor& inputs, Dtype dtype, const std::function<void(const Backend&, const Batch&)>& job) {
  if (inputs.size(0) == 0) return;
  const at::Tensor points = inputs.contiguous();
  const Batch batch{points.data_ptr<float>(), points.size(0), dtype};
  if (points.is_cuda()) {
    const c10::cuda::CUDAGuard guard(points.device());
    job(CudaBackend(c10::cuda::getCurrentCUDAStream().stream()), batch);
  } else {
    job(CpuBackend(at::get_num_threads()), batch);
  }
}

at::Tensor encode(const at::Tensor& inputs, const at::Tensor& embeddings, const GridSpec& spec) {
  const Grid grid = checked_grid(inputs, embeddings, spec);
  const Dtype dtype = dtype_of(embeddings, "embeddings");
  const at::Tensor table = embeddings.contiguous();
  at::Tensor outputs = at::empty({inputs.size(0), feature_count(grid)}, table.options());
  run(inputs, dtype, [&](const Backend& backend, const Batch& batch) {
    backend.encode(grid, batch, table.data_ptr(), outputs.data_ptr());
  });
  return outputs;
}

at::Tensor grad_embeddings(const at::Tensor& inputs, const at::Tensor& embeddings, const GridSpec& spec,
                           const at::Tensor& grad_outputs) {
  const Grid grid = checked_grid(inputs, embeddings, spec);
  const at::Tensor upstream = checked_grad_outputs(grad_outputs, inputs, grid);
  at::Tensor gradient = at::zeros(embeddings.sizes(), inputs.options());
  run(inputs, dtype_of(upstream, "grad_outputs"), [&](const Backend& backend, const Batch& batch) {
    backend.add_table_gradient(grid, batch, upstream.data_ptr(), gradient.data_ptr<float>());
  });
  return gradient;
}

at::Tensor grad_inputs(const at::Tensor& inputs, const at::Tensor& embeddings, const GridSpec& spec,
                       const at::Tensor& grad_outputs) {
  const Grid grid = checked_grid(inputs, embeddings, spec);
  const Dtype dtype = dtype_of(embeddings, "embeddings");
  const at::Tensor upstream = checked_grad_outputs(grad_outputs, inputs, grid);
  if (dtype_of(upstream, "grad_outputs") != dtype) {
    throw pybind11::type_error("grad_outputs must have the dtype of embeddings");
  }
  const at::Tensor table = embeddings.contiguous();
  at::Tensor gradient = at::empty(inputs.sizes(), inputs.options());
  run(inputs, dtype, [&](const Backend& backend, const Batch& batch) {
    backend.point_gradient(grid, batch, table.data_ptr(), upstream.data_ptr(), gradient.data_ptr<float>());
  });
  return gradient;
}

at::Tensor grad_total_variation(const at::Tensor& inputs, const at::Tensor& embeddings, const GridSpec& spec,
                                double weight) {
  const Grid grid = checked_grid(inputs, embeddings, spec);
  const Dtype dtype = dtype_of(embeddings, "embeddings");
  const at::Tensor table = embeddings.to(at::kFloat).contiguous();
  at::Tensor gradient = at::zeros(table.sizes(), table.options());
  run(inputs, dtype, [&](const Backend& backend, const Batch& batch) {
    backend.add_variation_gradient(grid, batch, table.data_ptr<float>(), static_cast<float>(weight),
                                   gradient.data_ptr<float>());
  });
  return gradient;
}

}  // namespace
}  // namespace cuext::hash_encoder

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  namespace encoder = cuext::hash_encoder;
  using pybind11::arg;
  const pybind11::call_guard<pybind11::gil_scoped_release> without_gil;
  module.def("encode", &encoder::encode, arg("inputs"), arg("embeddings"), arg("spec"), without_gil);
  module.def("grad_embeddings", &encoder::grad_embeddings, arg("inputs"), arg("embeddings"), arg("spec"),
             arg("grad_outputs"), without_gil);
  module.def("grad_inputs", &encoder::grad_inputs, arg("inputs"), arg("embeddings"), arg("spec"), arg("grad_outputs"),
             without_gil);
  module.def("grad_total_variation", &encoder::grad_total_variation, arg("inputs"), arg("embeddings"), arg("spec"),
             arg("weight"), without_gil);
  module.attr("MAX_DIMS") = encoder::kMaxDims;
  module.attr("MAX_LEVELS") = encoder::kMaxLevels;
}
