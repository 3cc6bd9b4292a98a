// The only source that includes torch. It checks the caller's arguments, guards the device and picks the back end.
//
// The backward operators trust the bins and sums that were made for them, which only _engine.py sees.
#include "cuext/torch_binding.h"

#include <ATen/Context.h>

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "backend.h"
#include "cuext/call.h"

namespace cuext::rasterizer {
namespace {

constexpr int kMaxSide = 1 << 17;
constexpr int kMaxChannels = 1 << 20;
constexpr int kSplatSize = sizeof(Splat<float>) / sizeof(float);
static_assert(sizeof(Splat<double>) == kSplatSize * sizeof(double));

// Reads the arguments that all operators begin with. Their results have the type T.
template <typename T>
class Job {
 public:
  static constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;

  explicit Job(BoxedCall& call)
      : call_(call),
        count_(gaussians(call)),
        screen_{call.integer("width", 1, kMaxSide), call.integer("height", 1, kMaxSide)},
        channels_{colors(call), call.flag("depth"), call.flag("inverse_depth")} {}

  int count() const { return count_; }
  Screen screen() const { return screen_; }
  Channels channels() const { return channels_; }

  Projection<T> projection(const Tensor& splats, const Tensor& values) const {
    return {scene(), camera(), screen_, channels_, data<Splat<T>>(splats), data<T>(values)};
  }

  Blend<T> blend(const Tensor& splats, const Tensor& values, Bins bins, const Tensor& light, const Tensor& ends) const {
    const T* background = call_.input<T>("background", channels_.colors);
    return {screen_,         channels_,  bins,           data<Splat<T>>(splats),
            data<T>(values), background, data<T>(light), data<int32_t>(ends)};
  }

  Tensor images(int planes, at::ScalarType type = kType) const {
    return call_.empty({planes, screen_.height, screen_.width}, type);
  }

  Tensor rows(int64_t width) const { return call_.empty({count_, width}, kType); }

  template <typename Task>
  void run(const Task& task) const {
    if constexpr (std::is_same_v<T, float>) {
      on_device_of<CpuBackend, CudaBackend>(call_.first(), task);
    } else {
      task(CpuBackend(at::get_num_threads()));
    }
  }

 private:
  static int gaussians(const BoxedCall& call) {
    const Tensor& means = call.tensor("means");
    if (means.dim() != 2 || means.size(1) != 3) call.fail("means", "must have shape [P, 3], not " + shape_of(means));
    if (means.size(0) > kMaxInt) call.fail("means", "has " + to_string(means.size(0)) + " rows, too many for int32");
    return static_cast<int>(means.size(0));
  }

  static int colors(const BoxedCall& call) {
    if (call.given("features") == call.given("shs")) call.fail("features", "or shs must be given, but not both");
    if (call.given("shs")) return 3;
    const Tensor& features = call.tensor("features");
    if (features.dim() != 2 || features.size(1) < 1 || features.size(1) > kMaxChannels) {
      call.fail("features", "must have shape [P, 1 to " + to_string(kMaxChannels) + "], not " + shape_of(features));
    }
    return static_cast<int>(features.size(1));
  }

  // An input with a row for each Gaussian, or null.
  const T* table(const char* name, int64_t width) const {
    if (!call_.given(name)) return nullptr;
    const Tensor& found = call_.tensor(name);
    if (found.dim() == 0 || found.size(0) != count_ || found.numel() != count_ * width) {
      call_.fail(name, "must have " + to_string(width) + " values for each of the " + to_string(count_) +
                           " Gaussians, not shape " + shape_of(found));
    }
    return call_.input<T>(name, count_ * width);
  }

  Scene<T> scene() const {
    const bool from_scales = !call_.given("covariances");
    if (call_.given("scales") != from_scales || call_.given("rotations") != from_scales) {
      call_.fail("scales", "and rotations, or else covariances, must be given");
    }
    int stored = 0;
    int used = 0;
    if (call_.given("shs")) {
      const Tensor& shs = call_.tensor("shs");
      if (shs.dim() != 3 || shs.size(1) < 1 || shs.size(1) > kMaxChannels || shs.size(2) != 3) {
        call_.fail("shs", "must have shape [P, K, 3], not " + shape_of(shs));
      }
      stored = static_cast<int>(shs.size(1));
      const int degree = call_.integer("sh_degree", 0, 3);
      used = (degree + 1) * (degree + 1);
      if (used > stored) {
        call_.fail("shs", "has " + to_string(stored) + " coefficients, but sh_degree " + to_string(degree) + " needs " +
                              to_string(used));
      }
    }
    return {count_,
            table("means", 3),
            table("opacities", 1),
            table("scales", 3),
            table("rotations", 4),
            table("covariances", 6),
            table("features", channels_.colors),
            table("shs", int64_t{3} * stored),
            stored,
            used,
            static_cast<T>(call_.number("scale_modifier")),
            call_.flag("normalize"),
            call_.flag("antialiasing")};
  }

  Camera<T> camera() const {
    const auto positive = [&](const char* name) { return static_cast<T>(call_.number(name, FLT_MIN)); };
    return {call_.input<T>("view", 16),
            call_.input<T>("projection", 16),
            call_.input<T>("position", 3),
            {call_.number("fx", FLT_MIN), call_.number("fy", FLT_MIN)},
            {positive("max_slope_x"), positive("max_slope_y")},
            positive("near")};
  }

  BoxedCall& call_;
  int count_;
  Screen screen_;
  Channels channels_;
};

// Null for a tensor with no elements.
template <typename T>
T* unless_empty(const Tensor& tensor) {
  return tensor.numel() == 0 ? nullptr : data<T>(tensor);
}

// Returns the ids of the bins. The scratch memory is free again before the images are allocated.
template <typename T>
Tensor project_and_bin(const BoxedCall& call, const Job<T>& job, const Projection<T>& projection, const Tensor& radii,
                       const Tensor& starts) {
  std::vector<Tensor> scratch;
  const Allocate allocate = [&](int64_t words) {
    return data<int32_t>(scratch.emplace_back(call.empty({words}, at::kInt)));
  };
  Pairs pairs{};
  job.run([&](const auto& backend) {
    backend.project(projection, data<int32_t>(radii));
    pairs = backend.bin(projection, data<int32_t>(radii), data<int32_t>(starts), allocate);
  });
  CUEXT_REQUIRE(pairs.count <= kMaxPairs, "the Gaussians cover ", pairs.count,
                " tiles in all, too many for int32: check their scales, or render a smaller image");
  for (const Tensor& tensor : scratch) {
    if (tensor.data_ptr() == pairs.ids) return tensor;
  }
  return call.empty({0}, at::kInt);
}

template <typename T>
void rasterize_as(BoxedCall& call) {
  const Job<T> job(call);
  const Channels channels = job.channels();
  const int listed = call.integer("contributors", 0, kMaxChannels);
  const Tensor splats = job.rows(kSplatSize);
  const Tensor values = job.rows(channels.stride());
  const Tensor radii = call.empty({job.count()}, at::kInt);
  const Tensor starts = call.empty({job.screen().tiles() + 1}, at::kInt);
  const Tensor ids = project_and_bin(call, job, job.projection(splats, values), radii, starts);

  const Tensor color = job.images(channels.colors);
  const Tensor depth = job.images(channels.depth ? 1 : 0);
  const Tensor inverse_depth = job.images(channels.inverse_depth ? 1 : 0);
  const Tensor alpha = job.images(1);
  const Tensor light = job.images(1);
  const Tensor ends = job.images(1, at::kInt);
  const Tensor first_ids = job.images(listed, at::kInt);
  const Tensor first_weights = job.images(listed);
  const Blend<T> blend = job.blend(splats, values, {data<int32_t>(starts), data<int32_t>(ids)}, light, ends);
  const Planes<T> images{data<T>(color), unless_empty<T>(depth), unless_empty<T>(inverse_depth), data<T>(alpha)};
  const Contributors<T> contributors{listed, data<int32_t>(first_ids), data<T>(first_weights)};
  job.run([&](const auto& backend) { backend.blend(blend, images, contributors); });
  call.finish(
      {color, depth, inverse_depth, alpha, radii, first_ids, first_weights, splats, values, starts, ids, light, ends});
}

template <typename T>
void blend_backward_as(BoxedCall& call) {
  if (call.first().is_cuda()) at::globalContext().alertNotDeterministic("cuext_rasterizer's backward pass on CUDA");
  const Job<T> job(call);
  const Channels channels = job.channels();
  const Bins bins{data<int32_t>(call.tensor("starts")), data<int32_t>(call.tensor("ids"))};
  const Blend<T> blend =
      job.blend(call.tensor("splats"), call.tensor("values"), bins, call.tensor("light"), call.tensor("ends"));
  const int64_t pixels = job.screen().pixels();
  const Planes<const T> upstream{call.input<T>("grad_color", channels.colors * pixels),
                                 channels.depth ? call.input<T>("grad_depth", pixels) : nullptr,
                                 channels.inverse_depth ? call.input<T>("grad_inverse_depth", pixels) : nullptr,
                                 call.input<T>("grad_alpha", pixels)};
  const Tensor sums = job.rows(sums_stride(channels));
  job.run([&](const auto& backend) { backend.blend_backward(blend, upstream, job.count(), data<T>(sums)); });
  call.finish({sums});
}

template <typename T>
void project_backward_as(BoxedCall& call) {
  const Job<T> job(call);
  const Projection<T> projection = job.projection(Tensor(), Tensor());
  const Tensor& sums = call.tensor("sums");
  const int wanted = call.integer("wanted", 0);
  const auto like = [&](const char* name, int bit) {
    const bool needed = (wanted >> bit & 1) != 0 && call.given(name);
    return needed ? call.empty(call.tensor(name).sizes(), Job<T>::kType) : Tensor();
  };
  const Tensor means = like("means", 0);
  const Tensor opacities = like("opacities", 1);
  const Tensor scales = like("scales", 2);
  const Tensor rotations = like("rotations", 3);
  const Tensor covariances = like("covariances", 4);
  const Tensor shs = like("shs", 6);
  const Tensor screen = (wanted >> 8 & 1) != 0 ? job.rows(3) : Tensor();
  const SceneGradient<T> result{
      data<T>(means),       data<T>(opacities),
      data<T>(scales),      data<T>(rotations),
      data<T>(covariances), data<T>(shs),
      data<T>(screen),      {static_cast<T>(call.number("unit_x")), static_cast<T>(call.number("unit_y"))}};
  job.run([&](const auto& backend) { backend.project_backward(projection, data<T>(sums), result); });
  const Tensor features = (wanted >> 5 & 1) != 0 ? sums.narrow(1, kMoments, job.channels().colors) : Tensor();
  call.finish({means, opacities, scales, rotations, covariances, features, shs, screen});
}

template <typename T>
void camera_backward_as(BoxedCall& call) {
  constexpr int64_t kFewestInRow = 128;
  constexpr int64_t kMostRows = 4096;  // enough to fill a GPU
  const Job<T> job(call);
  const Projection<T> projection = job.projection(Tensor(), Tensor());
  const int64_t count = std::min((job.count() + kFewestInRow - 1) / kFewestInRow, kMostRows);
  const Tensor rows = call.empty({count, kCameraTerms}, at::kDouble);
  const CameraGradient result{static_cast<int>(count), data<double>(rows)};
  job.run([&](const auto& backend) { backend.camera_backward(projection, data<T>(call.tensor("sums")), result); });
  call.finish({rows});
}

bool in_double(const BoxedCall& call) {
  const Tensor& means = call.tensor("means");
  if (means.scalar_type() != at::kDouble) return false;
  CUEXT_REQUIRE_TYPE(means.is_cpu(), "means may be float64 only on the CPU; on a GPU, use float32");
  return true;
}

void rasterize(BoxedCall& call) { in_double(call) ? rasterize_as<double>(call) : rasterize_as<float>(call); }

void blend_backward(BoxedCall& call) {
  in_double(call) ? blend_backward_as<double>(call) : blend_backward_as<float>(call);
}

void project_backward(BoxedCall& call) {
  in_double(call) ? project_backward_as<double>(call) : project_backward_as<float>(call);
}

void camera_backward(BoxedCall& call) {
  in_double(call) ? camera_backward_as<double>(call) : camera_backward_as<float>(call);
}

std::string tensors(int count) {
  std::string list = "(Tensor";
  for (int index = 1; index < count; ++index) list += ", Tensor";
  return list + ")";
}

}  // namespace

// Bit i of `wanted` asks for the gradient of the i-th tensor here, and bit 8 for that on the screen.
TORCH_LIBRARY(cuext_rasterizer, library) {
  const std::string shared =
      "(Tensor means, Tensor opacities, Tensor? scales, Tensor? rotations, Tensor? covariances, Tensor? features, "
      "Tensor? shs, Tensor? background, Tensor view, Tensor projection, Tensor position, int width, int height, "
      "float fx, float fy, float max_slope_x, float max_slope_y, float near, int sh_degree, float scale_modifier, "
      "bool normalize, bool antialiasing, bool depth, bool inverse_depth";
  define<rasterize>(library, "rasterize" + shared + ", int contributors) -> " + tensors(13));
  define<blend_backward>(
      library, "blend_backward" + shared +
                   ", Tensor splats, Tensor values, Tensor starts, Tensor ids, Tensor light, Tensor ends, "
                   "Tensor? grad_color, Tensor? grad_depth, Tensor? grad_inverse_depth, Tensor? grad_alpha) -> Tensor");
  define<project_backward>(
      library, "project_backward" + shared + ", Tensor sums, int wanted, float unit_x, float unit_y) -> " + tensors(8));
  define<camera_backward>(library, "camera_backward" + shared + ", Tensor sums) -> Tensor");
}

}  // namespace cuext::rasterizer

CUEXT_PYTHON_MODULE(TORCH_EXTENSION_NAME)
