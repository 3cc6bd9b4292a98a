// The only source that includes torch. It checks arguments, guards the device and picks the back end.
//
// Whatever the caller passes, nothing gets beyond this file that could make a back end read or write out of bounds.
// The kernels are boxed, as calls from Python are anyway: torch's wrappers for typed ones are slow to compile.
#include "cuext/torch_binding.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "backend.h"
#include "composite_autograd.h"
#include "cuext/call.h"

namespace cuext::ray_marching {
namespace {

class Call : public BoxedCall {
 public:
  using BoxedCall::BoxedCall;

  // The rows of a tensor that has one for each ray. Rays are numbered in int32.
  int64_t rays(const char* name, int64_t width) const {
    const int64_t count = rows(name, width);
    if (count > kMaxInt) fail(name, "has " + to_string(count) + " rays, which is too many for int32");
    return count;
  }

  // For compositing into per-sample arrays of this many values in all.
  int64_t* scratch(int64_t values) {
    return first().is_cuda() && values >= kQuicklyCleared ? data<int64_t>(keep(empty({kScratchWords}, at::kLong)))
                                                          : nullptr;
  }

  template <typename Job>
  void run(const Job& job) const {
    on_device_of<CpuBackend, CudaBackend>(first(), job);
  }

  template <typename Task>
  void for_each(int64_t count, const Task& task) const {
    run([&](const auto& backend) { backend.for_each(count, task); });
  }

  void zero(const Tensor& tensor) const {
    run([&](const auto& backend) { backend.zero(tensor.data_ptr(), static_cast<int64_t>(tensor.nbytes())); });
  }
};

void intersect_box(Call& call) {
  const int64_t rays = call.rays("rays_o", 3);
  call.rows("rays_d", 3);
  const Tensor nears = call.empty({rays});
  const Tensor fars = call.empty({rays});
  call.for_each(rays, IntersectBox{call.input<float>("rays_o", 3 * rays), call.input<float>("rays_d", 3 * rays),
                                   call.input<float>("aabb", 6), static_cast<float>(call.number("min_near")),
                                   data<float>(nears), data<float>(fars)});
  call.finish({nears, fars});
}

void intersect_sphere(Call& call) {
  const int64_t rays = call.rays("rays_o", 3);
  call.rows("rays_d", 3);
  const Tensor angles = call.empty({rays, 2});
  call.for_each(rays, IntersectSphere{call.input<float>("rays_o", 3 * rays), call.input<float>("rays_d", 3 * rays),
                                      call.positive("radius"), data<float>(angles)});
  call.finish({angles});
}

void encode_morton(Call& call) {
  const int64_t cells = call.rows("coords", 3);
  const Tensor codes = call.empty({cells}, at::kInt);
  call.for_each(cells, EncodeMorton{call.input<int32_t>("coords", 3 * cells), data<int32_t>(codes)});
  call.finish({codes});
}

void decode_morton(Call& call) {
  const int64_t cells = call.tensor("indices").numel();
  const Tensor coordinates = call.empty({cells, 3}, at::kInt);
  call.for_each(cells, DecodeMorton{call.input<int32_t>("indices", cells), data<int32_t>(coordinates)});
  call.finish({coordinates});
}

void pack_bits(Call& call) {
  const int64_t cells = call.tensor("grid").numel();
  if (cells % 8 != 0) call.fail("grid", "must have a multiple of 8 cells, not " + to_string(cells));
  call.for_each(cells / 8, PackBits{call.input<float>("grid", cells), call.any_number("thresh"),
                                    call.in_out<uint8_t>("bitfield", cells / 8, true)});
  call.finish({});
}

Flavor flavor_of(const Call& call) { return static_cast<Flavor>(call.integer("flavor", 0, 2)); }

// `marched` is the number of rays that get a jitter.
Scene scene_of(Call& call, const char* nears, const char* fars, int64_t marched) {
  const int64_t rays = call.rays("rays_o", 3);
  call.rows("rays_d", 3);
  const int cascades = call.integer("C", 1, kMaxCascades);
  const int resolution = call.integer("H", 2, kMaxResolution);
  if ((resolution & (resolution - 1)) != 0) call.fail("H", "must be a power of two, not " + to_string(resolution));
  Grid grid = make_grid(nullptr, call.positive("bound"), cascades, resolution, call.flag("contract"));
  grid.bits = call.input<uint8_t>("density_bitfield", int64_t{cascades} * grid.cascade_bytes, true);
  return {grid,
          {call.positive("dt_min"), call.positive("dt_max"), static_cast<float>(call.number("dt_gamma", 0))},
          flavor_of(call),
          rays,
          call.input<float>("rays_o", 3 * rays),
          call.input<float>("rays_d", 3 * rays),
          call.input<float>(nears, rays),
          call.input<float>(fars, rays),
          call.input<float>("jitter", marched)};
}

struct SampleTensors {
  SampleTensors(const Call& call, int64_t size)
      : positions(call.empty({size, 3})), directions(call.empty({size, 3})), steps(call.empty({size, 2})) {}

  Samples arrays() const { return {data<float>(positions), data<float>(directions), data<Step>(steps), steps.size(0)}; }

  Tensor positions;
  Tensor directions;
  Tensor steps;
};

// torch-ngp's padding: up to the next multiple of `align` that is strictly larger.
int64_t padded(int64_t size, int align) { return align > 0 ? size + align - size % align : size; }

void march(Call& call) {
  const Scene scene = scene_of(call, "nears", "fars", call.rays("rays_o", 3));
  const bool fixed = call.given("capacity");
  const int64_t max_offset = fixed ? call.integer("capacity", 0) : kMaxInt;
  const int64_t least = call.integer("mean_count", -kMaxInt);
  const int align = call.integer("align", -kMaxInt);
  const Tensor table = call.empty({scene.rays, table_columns(scene.flavor)}, at::kInt);
  const Tensor tally = call.empty({sizeof(Tally) / sizeof(int64_t)}, at::kLong);
  const March job{scene, call.integer("max_steps", 1), max_offset, data<int32_t>(table), data<Tally>(tally)};

  Tally found{};
  call.run([&](const auto& backend) {
    const Tensor scratch = call.empty({kScratchWords}, at::kLong);
    backend.count_samples(job, data<int64_t>(scratch));
    if (!fixed) found = backend.read_tally(job);
  });
  if (found.cut_short != 0) {
    TORCH_WARN_ONCE(
        "some rays lack samples: they are inside the cube at a t of over 2^23 steps, where float32 cannot add a step; "
        "move their origins closer, or take longer steps");
  }
  const int64_t total = found.samples;
  if (total > kMaxInt) {
    call.fail("rays_o", "gives " + to_string(total) + " samples, too many for int32 offsets: march fewer rays at once");
  }
  const SampleTensors tensors(call, fixed ? max_offset : padded(std::max(total, least), align));
  const Samples samples = tensors.arrays();
  call.run([&](const auto& backend) { backend.write_samples(job, samples); });
  call.for_each(samples.size - total, ClearPadding{samples, total, &job.tally->samples});
  call.finish({tensors.positions, tensors.directions, tensors.steps, table, tally});
}

void march_alive(Call& call) {
  const int64_t alive = call.integer("n_alive", 0);
  const int steps = call.integer("n_step", 1);
  const auto* ids = call.input<int32_t>("rays_alive", alive, true);
  const Scene scene = scene_of(call, "rays_t", "far", alive);
  const SampleTensors tensors(call, padded(alive * steps, call.integer("align", -kMaxInt)));
  const Samples samples = tensors.arrays();
  call.for_each(alive, MarchAlive{scene, ids, steps, samples});
  call.for_each(samples.size - alive * steps, ClearPadding{samples, alive * steps, nullptr});
  call.finish({tensors.positions, tensors.directions, tensors.steps});
}

// The arrays may be longer than `least` samples, but must agree with each other.
template <typename T>
Medium<T> medium_of(Call& call, int64_t least) {
  const bool relative = flavor_of(call) == Flavor::kTorchNgp;
  if (relative) call.rename("ts", "deltas");
  const T* sigmas = call.input<T>("sigmas", least, true);
  const int64_t samples = call.tensor("sigmas").numel();
  const Tensor& colors = call.tensor("rgbs");
  if (colors.dim() != 2 || colors.size(0) != samples || colors.size(1) < 1 || colors.size(1) > kMaxChannels) {
    call.fail("rgbs", "must have a row of 1 to " + to_string(kMaxChannels) + " channels for each of the " +
                          to_string(samples) + " sigmas, not shape " + shape_of(colors));
  }
  call.rows("ts", 2);
  return {sigmas,
          call.input<T>("rgbs", colors.numel()),
          call.input<T>("ts", 2 * samples),
          static_cast<int>(colors.size(1)),
          static_cast<T>(call.number("T_thresh")),
          call.flag("binarize"),
          relative};
}

RayTable table_of(Call& call, Flavor flavor, int64_t samples) {
  const int64_t rays = call.rays("rays", table_columns(flavor));
  return {call.input<int32_t>("rays", rays * table_columns(flavor)), rays, samples, flavor};
}

template <typename T>
void composite_as(Call& call) {
  constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;
  const Medium<T> medium = medium_of<T>(call, 0);
  const RayTable table = table_of(call, flavor_of(call), call.tensor("sigmas").numel());
  // torch-ngp has no use for the weights, and its rows need not name every ray.
  const bool ngp = table.flavor == Flavor::kTorchNgp;
  const Tensor weights = call.empty({ngp ? 0 : table.samples}, kType);
  const Tensor opacity = call.empty({table.rays}, kType);
  const Tensor depth = call.empty({table.rays}, kType);
  const Tensor color = call.empty({table.rays, medium.channels}, kType);
  if (ngp) {
    for (const Tensor* sums : {&opacity, &depth, &color}) call.zero(*sums);
  }
  const Composite<T> job{medium,           table,          ngp ? nullptr : data<T>(weights),
                         data<T>(opacity), data<T>(depth), data<T>(color)};
  call.run([&](const auto& backend) { backend.composite(job, call.scratch(weights.numel())); });
  call.finish({weights, opacity, depth, color});
}

template <typename T>
void composite_backward_as(Call& call) {
  constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;
  const Medium<T> medium = medium_of<T>(call, 0);
  const Tensor& sigmas = call.tensor("sigmas");
  const RayTable table = table_of(call, flavor_of(call), sigmas.numel());
  const bool with_colors = call.flag("needs_rgbs");
  const Tensor grad_sigmas = call.empty(sigmas.sizes(), kType);
  const Tensor grad_colors = call.empty({with_colors ? table.samples : 0, medium.channels}, kType);
  const CompositeBackward<T> job{medium,
                                 table,
                                 medium.relative ? nullptr : call.input<T>("grad_weights", table.samples),
                                 call.input<T>("grad_opacity", table.rays),
                                 call.input<T>("grad_depth", table.rays),
                                 call.input<T>("grad_color", table.rays * medium.channels),
                                 data<T>(grad_sigmas),
                                 with_colors ? data<T>(grad_colors) : nullptr};
  int64_t* scratch = call.scratch(grad_sigmas.numel() + grad_colors.numel());
  call.run([&](const auto& backend) { backend.composite_backward(job, scratch); });
  call.finish({grad_sigmas, grad_colors});
}

bool in_double(const Call& call) { return call.tensor("sigmas").scalar_type() == at::kDouble; }

void composite(Call& call) { in_double(call) ? composite_as<double>(call) : composite_as<float>(call); }

void composite_backward(Call& call) {
  in_double(call) ? composite_backward_as<double>(call) : composite_backward_as<float>(call);
}

void composite_alive(Call& call) {
  const int64_t alive = call.integer("n_alive", 0);
  const int steps = call.integer("n_step", 1);
  auto* ids = call.in_out<int32_t>("rays_alive", alive, true);
  const Medium<float> medium = medium_of<float>(call, alive * steps);
  const int64_t rays = call.tensor("rays_t").numel();
  call.for_each(alive, CompositeAlive{medium, rays, steps, ids, call.in_out<float>("rays_t", rays),
                                      call.in_out<float>("weights_sum", rays), call.in_out<float>("depth", rays),
                                      call.in_out<float>("image", rays * medium.channels)});
  call.finish({});
}

void label_samples(Call& call) {
  const RayTable table = table_of(call, Flavor::kOwn, call.integer("M", 0));
  const Tensor ids = call.empty({table.samples}, at::kInt);
  call.zero(ids);
  call.run([&](const auto& backend) { backend.label_samples(table, data<int32_t>(ids)); });
  call.finish({ids});
}

}  // namespace

TORCH_LIBRARY(cuext_ray_marching, library) {
  const std::string scene =
      "Tensor density_bitfield, Tensor? jitter, float bound, int C, int H, bool contract, float dt_min, float dt_max, "
      "float dt_gamma, int flavor, int align";
  const std::string medium = "Tensor sigmas, Tensor rgbs, Tensor ts, float T_thresh, bool binarize, int flavor";
  define<intersect_box>(library,
                        "intersect_box(Tensor rays_o, Tensor rays_d, Tensor aabb, float min_near) -> (Tensor, Tensor)");
  define<intersect_sphere>(library, "intersect_sphere(Tensor rays_o, Tensor rays_d, float radius) -> Tensor");
  define<encode_morton>(library, "encode_morton(Tensor coords) -> Tensor");
  define<decode_morton>(library, "decode_morton(Tensor indices) -> Tensor");
  define<pack_bits>(library, "pack_bits(Tensor grid, float thresh, Tensor(a!) bitfield) -> ()");
  define<march>(library, "march(Tensor rays_o, Tensor rays_d, Tensor nears, Tensor fars, " + scene +
                             ", int max_steps, SymInt mean_count, SymInt? capacity) "
                             "-> (Tensor, Tensor, Tensor, Tensor, Tensor)");
  define<march_alive>(library, "march_alive(Tensor rays_o, Tensor rays_d, Tensor rays_t, Tensor far, " + scene +
                                   ", SymInt n_alive, SymInt n_step, Tensor rays_alive) -> (Tensor, Tensor, Tensor)");
  define<composite>(library, "composite(" + medium + ", Tensor rays) -> (Tensor, Tensor, Tensor, Tensor)",
                    torch::CppFunction::makeFromBoxedFunction<composite_with_autograd>());
  const std::string backward = "(" + medium +
                               ", Tensor rays, Tensor? grad_weights, Tensor? grad_opacity, Tensor? grad_depth, "
                               "Tensor? grad_color, bool needs_rgbs) -> (Tensor, Tensor)";
  define<composite_backward>(library, "composite_backward" + backward);
  library.def(("composite_backward_in_torch" + backward).c_str());  // _composite.py implements it.
  define<composite_alive>(library, "composite_alive(" + medium +
                                       ", SymInt n_alive, SymInt n_step, Tensor(a!) rays_alive, Tensor(b!) rays_t, "
                                       "Tensor(c!) weights_sum, Tensor(d!) depth, Tensor(e!) image) -> ()");
  define<label_samples>(library, "label_samples(Tensor rays, SymInt M) -> Tensor");
}

}  // namespace cuext::ray_marching

CUEXT_PYTHON_MODULE(TORCH_EXTENSION_NAME)
