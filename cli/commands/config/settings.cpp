#include "cli/commands/config/settings.hpp"

#include <cstdlib>

#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/input.hpp"
#include "probes/storage/trim.hpp"

namespace cuext {
namespace {

/// ccache or sccache, if a variable for another builder names one.
fs::path inherited_launcher() {
  for (const char* name : {"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "PYTORCH_NVCC", "CXX"}) {
    const Strings words = shell_split(env_var(name));
    if (!words.empty() && has(Strings{"ccache", "sccache"}, fs::path(words[0]).filename()))
      return find_program(words[0]).value_or("");
  }
  return {};
}

}  // namespace

bool Settings::has_same_values(const Settings& other) const {
  const auto values = [](const Settings& each) {
    const auto text = [](const std::optional<Setting>& tool) { return tool ? tool->value : ""; };
    return std::tuple(text(each.python), text(each.nvcc), text(each.host_compiler), text(each.launcher), each.archs,
                      each.archs && each.archs->is_named(), each.jobs, each.setup_timeout, each.strict, each.matrix,
                      each.arguments);
  };
  return values(*this) == values(other);
}

const std::optional<Setting>& own_python() {
  static const std::optional<Setting> python = []() -> std::optional<Setting> {
    constexpr const char* kName = "CUEXT_STARTED_BY";
    const std::string path = env_var(kName);
    set_env_var(kName, std::nullopt);
    if (path.empty()) return std::nullopt;
    return Setting{path, {Origin::Kind::kNamed, "python -m cuext"}};
  }();
  return python;
}

SavedFacts load_facts(const fs::path& file) {
  try {
    return read_facts(read_input(file, kLargestRecord));
  } catch (const std::invalid_argument& problem) {
    throw BadInput(error("facts-invalid", fmt::format("can't use {}: {}", file, problem.what())));
  }
}

ToolRequest tool_request(const Settings& settings, const std::optional<fs::path>& facts) {
  ToolRequest request;
  request.python = settings.python;
  request.nvcc = settings.nvcc;
  request.host_compiler = settings.host_compiler;
  if (facts) request.driver = load_facts(*facts).machine.driver;
  return request;
}

std::optional<Torch> find_libtorch(const std::optional<fs::path>& folder, const Settings& settings) {
  if (!folder) {
    const std::string listed = env_var("LIBTORCH");
    return !listed.empty() && probe_python(settings.python).torch_dir.empty() ? read_libtorch(listed) : std::nullopt;
  }
  if (std::optional<Torch> libtorch = read_libtorch(*folder)) return libtorch;
  throw BadInput(error("torch-missing", fmt::format("--libtorch: {} has no lib/libc10.so and include/ATen", *folder))
                     .with_fix("Name the folder into which libtorch was unpacked."));
}

BuildRequest checking_request(const Settings& settings) {
  BuildRequest request{.jobs = settings.jobs};
  if (settings.setup_timeout) request.setup_limit = std::chrono::seconds(*settings.setup_timeout);
  request.choices.launcher =
      settings.launcher ? find_program(settings.launcher->value).value_or("") : inherited_launcher();
  return request;
}

BuildRequest build_request(const Settings& settings, const ChoiceFlags& choices) {
  BuildRequest request = checking_request(settings);
  request.choices.full_headers = choices.full_headers;
  request.choices.repair = !choices.no_repair;
  request.choices.line_info = choices.line_info;
  request.choices.cache_limit = cache_limit();
  if (settings.launcher && request.choices.launcher.empty()) {
    throw BadInput(error("command-not-found", fmt::format("there is no launcher {} (from {})", settings.launcher->value,
                                                          settings.launcher->origin.label))
                       .with_fix("Install it, or give its path."));
  }
  return request;
}

std::uintmax_t cache_limit(const std::optional<Setting>& named) {
  const Setting given = named.value_or(Setting{env_var("CUEXT_CACHE_SIZE"), Origin::of_variable("CUEXT_CACHE_SIZE")});
  const std::optional<std::uintmax_t> bytes = parse_size(given.value.empty() ? "10G" : given.value);
  if (!bytes)
    throw BadInput(error("usage", fmt::format("{}: '{}' is not a size", given.origin.label, given.value))
                       .with_fix("Write it as in 500M or 20G."));
  return *bytes;
}

}  // namespace cuext
