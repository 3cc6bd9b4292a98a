// The only file that includes torch. It checks arguments, guards the device and picks the back end.
//
// Whatever the caller passes, nothing gets beyond this file that could make a back end read or write out of bounds.
// The kernels are boxed, as calls from Python are anyway: torch's wrappers for typed ones are slow to compile.
#include "cuext/torch_binding.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "backend.h"

namespace cuext::ray_marching {
namespace {

using at::Tensor;
using std::to_string;

constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();

std::string shape_of(const Tensor& tensor) { return c10::str(tensor.sizes()); }

// Null for an undefined tensor.
template <typename T>
T* data(const Tensor& tensor) {
  return tensor.defined() ? static_cast<T*>(tensor.data_ptr()) : nullptr;
}

// One call of an operator. Arguments are read by their names in its schema, which are those of the Python interface.
// The first argument is a tensor, and sets the device. Tensors that are handed out live as long as the call.
class Call {
 public:
  Call(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : arguments_(op.schema().arguments()), stack_(stack), base_(stack.size() - arguments_.size()) {
    kept_.reserve(arguments_.size());
  }

  // Makes errors use the name that the caller knows the argument by.
  void rename(const char* name, const char* shown) {
    renamed_ = name;
    shown_ = shown;
  }

  [[noreturn]] void fail(const char* name, const std::string& problem) const {
    C10_THROW_ERROR(ValueError, shown(name) + (" " + problem));
  }

  bool given(const char* name) const { return !value(name).isNone(); }
  bool flag(const char* name) const { return value(name).toBool(); }
  float any_number(const char* name) const { return static_cast<float>(value(name).toDouble()); }

  double number(const char* name, double low = -FLT_MAX) const {
    const double result = value(name).toDouble();
    if (result >= low && result <= FLT_MAX) return result;
    const char* range = low > 0 ? " and positive" : low == 0 ? " and not negative" : "";
    fail(name, std::string("must be finite") + range + " in float32, not " + c10::str(result));
  }

  float positive(const char* name) const { return static_cast<float>(number(name, FLT_MIN)); }

  int integer(const char* name, int64_t low, int64_t high = kMaxInt) const {
    const int64_t result = value(name).toInt();
    if (result >= low && result <= high) return static_cast<int>(result);
    fail(name, "must be from " + to_string(low) + " to " + to_string(high) + ", not " + to_string(result));
  }

  const Tensor& tensor(const char* name) const {
    const Tensor& result = value(name).toTensor();
    check_tensor(result, shown(name), first(), arguments_[0].name().c_str());
    return result;
  }

  // The rows of a tensor of the shape [..., width].
  int64_t rows(const char* name, int64_t width) const {
    const Tensor& found = tensor(name);
    if (found.dim() == 0 || found.size(-1) != width) {
      fail(name, "must have shape [..., " + to_string(width) + "], not " + shape_of(found));
    }
    return found.numel() / width;
  }

  // The rows of a tensor that has one for each ray. Rays are numbered in int32.
  int64_t rays(const char* name, int64_t width) const {
    const int64_t count = rows(name, width);
    if (count > kMaxInt) fail(name, "has " + to_string(count) + " rays, which is too many for int32");
    return count;
  }

  void require_size(const char* name, int64_t size, bool or_more = false) const {
    const Tensor& found = tensor(name);
    if (found.numel() == size || (or_more && found.numel() > size)) return;
    fail(name, std::string("must have ") + (or_more ? "at least " : "") + to_string(size) +
                   " elements to match the other arguments, but has shape " + shape_of(found));
  }

  // The contiguous values of an argument with `size` elements; null for None. Floating types are converted.
  template <typename T>
  const T* input(const char* name, int64_t size, bool or_more = false) {
    constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;
    return given(name) ? static_cast<const T*>(dense(name, kType, size, or_more, true).data_ptr()) : nullptr;
  }

  // The same for an argument that is updated in place, which finish() completes.
  template <typename T>
  T* in_out(const char* name, int64_t size, bool or_more = false) {
    updated_.emplace_back(tensor(name), dense(name, c10::CppTypeToScalarType<T>::value, size, or_more, false));
    return data<T>(updated_.back().second);
  }

  Tensor empty(at::IntArrayRef shape, at::ScalarType type = at::kFloat) const {
    return at::empty(shape, first().options().dtype(type));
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

  void finish(std::initializer_list<Tensor> results) {
    for (const auto& [target, values] : updated_) {
      if (!target.is_same(values)) target.copy_(values);
      if (!target.is_inference()) target.unsafeGetTensorImpl()->bump_version();
    }
    stack_.resize(base_);
    for (const Tensor& result : results) stack_.emplace_back(result);
  }

 private:
  const Tensor& first() const { return stack_[base_].toTensor(); }
  const char* shown(const char* name) const { return renamed_ == name ? shown_ : name; }
  const Tensor& keep(Tensor tensor) { return kept_.emplace_back(std::move(tensor)); }

  const c10::IValue& value(std::string_view name) const {
    size_t index = 0;
    while (arguments_.at(index).name() != name) ++index;
    return stack_[base_ + index];
  }

  const Tensor& dense(const char* name, at::ScalarType type, int64_t size, bool or_more, bool converts) {
    const Tensor& found = tensor(name);
    const bool any_float = converts && at::isFloatingType(type);
    if (any_float ? !found.is_floating_point() : found.scalar_type() != type) {
      const char* wanted = type == at::kInt ? "int32" : type == at::kByte ? "uint8" : "float32";
      C10_THROW_ERROR(TypeError, std::string(shown(name)) + " must be " + (any_float ? "floating-point" : wanted) +
                                     ", not " + c10::toString(found.scalar_type()));
    }
    require_size(name, size, or_more);
    return keep(found.scalar_type() == type ? found.contiguous() : found.to(type).contiguous());
  }

  const std::vector<c10::Argument>& arguments_;
  torch::jit::Stack& stack_;
  size_t base_;
  std::string renamed_;
  const char* shown_ = nullptr;
  std::vector<Tensor> kept_;
  std::vector<std::pair<Tensor, Tensor>> updated_;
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
  const Tensor tally = call.empty({2}, at::kLong);
  const March job{scene, call.integer("max_steps", 1), max_offset, data<int32_t>(table), data<int64_t>(tally)};

  int64_t total = 0;
  call.run([&](const auto& backend) {
    const Tensor scratch = call.empty({kScratchWords}, at::kLong);
    backend.count_samples(job, data<int64_t>(scratch));
    if (!fixed) total = backend.read_total(job);
  });
  if (total > kMaxInt) {
    call.fail("rays_o", "gives " + to_string(total) + " samples, too many for int32 offsets: march fewer rays at once");
  }
  const SampleTensors tensors(call, fixed ? max_offset : padded(std::max(total, least), align));
  const Samples samples = tensors.arrays();
  call.run([&](const auto& backend) { backend.write_samples(job, samples); });
  call.for_each(samples.size - total, ClearPadding{samples, total, job.tally});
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

template <void (*kBody)(Call&)>
void boxed(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  Call call(op, *stack);
  kBody(call);
}

// Autograd passes over an operator unless Python is to register a formula for it.
void define(torch::Library& library, const std::string& schema, torch::CppFunction kernel, bool gets_formula) {
  const std::string name = schema.substr(0, schema.find('('));
  library.def(schema.c_str());
  library.impl(name.c_str(), torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, std::move(kernel)));
  if (gets_formula) return;
  library.impl(name.c_str(), torch::dispatch(c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough()));
}

template <void (*kBody)(Call&)>
void define(torch::Library& library, const std::string& schema, bool gets_formula = false) {
  define(library, schema, torch::CppFunction::makeFromBoxedFunction<boxed<kBody>>(), gets_formula);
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
  const std::string compositing = "(" + medium + ", Tensor rays) -> (Tensor, Tensor, Tensor, Tensor)";
  define<composite>(library, "composite" + compositing);
  define<composite>(library, "composite_with_autograd" + compositing, true);
  define<composite_backward>(library,
                             "composite_backward(" + medium +
                                 ", Tensor rays, Tensor? grad_weights, Tensor? grad_opacity, "
                                 "Tensor? grad_depth, Tensor? grad_color, bool needs_rgbs) -> (Tensor, Tensor)");
  define<composite_alive>(library, "composite_alive(" + medium +
                                       ", SymInt n_alive, SymInt n_step, Tensor(a!) rays_alive, Tensor(b!) rays_t, "
                                       "Tensor(c!) weights_sum, Tensor(d!) depth, Tensor(e!) image) -> ()");
  define<label_samples>(library, "label_samples(Tensor rays, SymInt M) -> Tensor");
}

}  // namespace cuext::ray_marching

CUEXT_PYTHON_MODULE(TORCH_EXTENSION_NAME)
