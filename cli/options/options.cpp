#include "cli/options/options.hpp"

#include "cli/options/config.hpp"
#include "cli/report/finding.hpp"
#include "probes/support/system.hpp"
#include "probes/support/trim.hpp"

namespace cuext {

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
  for (const fs::path& folder : folders) read_config(options, folder);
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

std::optional<Setting> named_archs(const Options& options) {
  return options.archs && options.archs->origin.kind == Origin::Kind::kNamed ? options.archs : std::nullopt;
}

int job_count(const Options& options, const Host& host, std::uint64_t memory_per_job) {
  if (options.jobs) return *options.jobs;
  long count = std::min<long>(host.cores, static_cast<long>(host.memory / memory_per_job));
  if (const long asked = parse_number(env_var("MAX_JOBS")).value_or(0); asked > 0) count = std::min(count, asked);
  return static_cast<int>(std::max(count, 1L));
}

}  // namespace cuext
