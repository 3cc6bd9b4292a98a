#include "cli/commands/options.hpp"

#include "cli/report/finding.hpp"
#include "probes/support/files.hpp"
#include "probes/support/input.hpp"
#include "probes/support/system.hpp"
#include "probes/support/trim.hpp"

namespace cuext {
namespace {

constexpr int kConfigSchema = 1;
constexpr const char* kConfigName = "cuext.toml";
const Strings kKeys = {"schema", "python",        "nvcc",   "host-compiler", "arch",
                       "jobs",   "setup-timeout", "strict", "launcher",      "matrix"};

/// A bare name is looked up on PATH; a relative path starts at the file's folder.
std::string tool_value(const Json& value, const fs::path& file) {
  if (!value.is_string() || value.get_ref<const std::string&>().empty())
    throw std::invalid_argument("must be a path or a program's name, in quotes");
  const std::string text = value;
  if (text.starts_with("~/")) return env_var("HOME") + text.substr(1);
  return contains(text, "/") || is_folder(file.parent_path() / text) ? (file.parent_path() / text).string() : text;
}

std::string arch_value(const Json& value) {
  Strings items;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (item.is_number_float()) {
      items.push_back(fmt::format("{:#g}", item.get<double>()));
      items.back().erase(std::max(items.back().find('.') + 2, items.back().find_last_not_of('0') + 1));
    } else if (item.is_string() || item.is_number()) {
      items.push_back(item.is_string() ? item.get<std::string>() : to_text(item));
    } else {
      throw std::invalid_argument(R"(must be like "8.6" or ["8.0", "9.0+PTX"])");
    }
  }
  return join(items, ";");
}

int count_value(const Json& value) {
  if (!value.is_number_integer() || value < 1 || value > 1'000'000) {
    throw std::invalid_argument("must be a whole number, 1 or more");
  }
  return value;
}

void apply_key(Options& options, const std::string& key, const Json& value, const fs::path& file) {
  const auto fill = [](auto& option, auto with) { option = option.value_or(with); };
  const Origin origin{Origin::Kind::kNamed, file};
  if (key == "schema") {
    if (value != kConfigSchema)
      throw std::invalid_argument(fmt::format("must be the number {} for this cuext", kConfigSchema));
  } else if (key == "python") {
    fill(options.tools.python, Setting{tool_value(value, file), origin});
  } else if (key == "nvcc") {
    fill(options.tools.nvcc, Setting{tool_value(value, file), origin});
  } else if (key == "host-compiler") {
    fill(options.tools.host_compiler, Setting{tool_value(value, file), origin});
  } else if (key == "launcher") {
    fill(options.launcher, Setting{tool_value(value, file), origin});
  } else if (key == "arch") {
    fill(options.archs, Setting{arch_value(value), origin});
  } else if (key == "jobs") {
    fill(options.jobs, count_value(value));
  } else if (key == "setup-timeout") {
    fill(options.setup_timeout, count_value(value));
  } else if (key == "matrix") {
    const Cells cells = parse_matrix(value);
    if (options.matrix.empty()) options.matrix = cells;
  } else if (key == "strict") {
    if (!value.is_boolean()) throw std::invalid_argument("must be true or false");
    options.strict = options.strict || value.get<bool>();
  } else {
    const std::optional<std::string> meant = nearest(key, kKeys);
    throw std::invalid_argument(meant ? fmt::format("is not a key; did you mean {}?", *meant)
                                      : "is not a key; the keys are " + join(kKeys, ", "));
  }
}

}  // namespace

void apply_config(Options& options, std::string_view text, const fs::path& file) {
  std::string key;
  try {
    const Json config = parse_toml(text);
    if (config.contains("schema")) apply_key(options, key = "schema", config.at("schema"), file);  // explains the rest
    for (const auto& entry : config.items()) {
      key = entry.key();
      apply_key(options, replace_all(key, "_", "-"), entry.value(), file);
    }
  } catch (const std::invalid_argument& problem) {
    throw BadInput(
        error("config-invalid", fmt::format("{}: {}{}{}", file, key, key.empty() ? "" : " ", problem.what())));
  }
}

std::vector<Target> load_targets(Options& options, bool any_project) {
  std::vector<Target> targets;
  std::vector<fs::path> folders;
  for (const std::string& typed : options.targets) {
    for (Target& target : any_project ? std::vector{resolve_target(typed)} : find_targets(typed)) {
      if (has(folders, target.folder)) continue;
      folders.push_back(target.folder);
      targets.push_back(std::move(target));
    }
  }
  for (const Target& target : targets) {
    if (!has(folders, target.named)) folders.push_back(target.named);
  }
  folders.push_back(fs::current_path());
  for (const fs::path& folder : folders) {
    const fs::path file = folder / kConfigName;
    if (!is_present(file)) continue;
    try {
      apply_config(options, read_input(file, kLargestConfig), file);
    } catch (const std::invalid_argument& problem) {
      throw BadInput(error("config-invalid", fmt::format("{}: {}", file, problem.what())));
    }
  }
  if (const std::string list = env_var("TORCH_CUDA_ARCH_LIST");
      !options.archs && !options.from && !trim(list).empty()) {
    options.archs = Setting{list, {Origin::Kind::kEnvironment, "TORCH_CUDA_ARCH_LIST"}};
  }
  if (options.flavor) options.aliases = choose_aliases(targets, *options.flavor);
  if (options.locked) {
    folders.insert(folders.begin(), lock_folder(options, targets));
    options.lock = read_lock(folders);
    if (!options.archs) options.archs = Setting{join(options.lock->archs, ";"), {Origin::Kind::kNamed, kLockName}};
  }
  return targets;
}

fs::path lock_folder(const Options& options, const std::vector<Target>& targets) {
  return options.targets.size() == 1 && !targets.at(0).is_bundled() ? targets[0].named : fs::current_path();
}

BuildChoices build_choices(const Options& options) {
  BuildChoices choices{options.full_headers, !options.no_repair, {},
                       cache_limit(options), options.line_info,  options.portable};
  if (options.launcher) {
    const std::optional<fs::path> program = find_program(options.launcher->value);
    if (!program) {
      throw BadInput(error("command-not-found", fmt::format("there is no launcher {} (from {})",
                                                            options.launcher->value, options.launcher->origin.label))
                         .with_fix("Install it, or give its path."));
    }
    choices.launcher = *program;
    return choices;
  }
  for (const char* name : {"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "PYTORCH_NVCC", "CXX"}) {
    const Strings words = shell_split(env_var(name));
    if (words.empty() || !has(Strings{"ccache", "sccache"}, fs::path(words[0]).filename())) continue;
    choices.launcher = find_program(words[0]).value_or("");
    break;
  }
  return choices;
}

std::uintmax_t cache_limit(const Options& options) {
  const Setting given = options.cache_size.value_or(
      Setting{env_var("CUEXT_CACHE_SIZE"), {Origin::Kind::kEnvironment, "CUEXT_CACHE_SIZE"}});
  const std::optional<std::uintmax_t> bytes = parse_size(given.value.empty() ? "10G" : given.value);
  if (!bytes)
    throw BadInput(error("usage", fmt::format("{}: '{}' is not a size", given.origin.label, given.value))
                       .with_fix("Write it as in 500M or 20G."));
  return *bytes;
}

}  // namespace cuext
