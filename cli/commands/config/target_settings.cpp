#include "cli/commands/config/target_settings.hpp"

#include "cli/commands/config/config_file.hpp"
#include "cli/commands/config/trust_records.hpp"
#include "cli/environment/decisions.hpp"
#include "cli/findings/progress.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"

namespace cuext {
namespace {

/// A user who has a project's code run has agreed to its programs too.
bool runs_code_of(const fs::path& folder, const std::vector<Target>& targets) {
  return std::any_of(targets.begin(), targets.end(), [&](const Target& target) {
    return !target.is_bundled() && (is_within(target.folder, folder) || is_within(folder, target.named));
  });
}

/// `folders` are those whose cuext.toml counts, the nearest first.
Settings read_settings(const SettingsRequest& request, const std::vector<fs::path>& folders,
                       const std::vector<Target>& targets) {
  Settings settings = request.flags;
  for (const fs::path& folder : folders) {
    const Settings before = settings;
    read_config(settings, folder);
    if (request.starts_programs && !(request.runs_targets && runs_code_of(folder, targets)))
      require_trust(before, settings, folder);
  }
  if (!settings.python) settings.python = own_python();
  const bool has_active =
      !env_var("VIRTUAL_ENV").empty() || (!env_var("CONDA_PREFIX").empty() && env_var("CONDA_DEFAULT_ENV") != "base");
  for (const fs::path& folder : folders) {
    if (settings.python || has_active || !request.runs_targets || !runs_code_of(folder, targets)) continue;
    if (is_file(folder / ".venv" / kDecisionsName))
      settings.python = Setting{folder / ".venv", {Origin::Kind::kNamed, "cuext setup"}};
  }
  constexpr const char* kArchList = "TORCH_CUDA_ARCH_LIST";
  if (!settings.archs && !request.has_saved_gpus && !trim(env_var(kArchList)).empty())
    settings.archs = ArchRequest::parse({env_var(kArchList), Origin::of_variable(kArchList)});
  return settings;
}

}  // namespace

std::vector<TargetGroup> group_targets(const SettingsRequest& request, const std::vector<Target>& targets) {
  std::vector<TargetGroup> groups;
  if (targets.empty()) groups.push_back({read_settings(request, {fs::current_path()}, targets), {}});
  for (Target target : targets) {
    const Settings settings = read_settings(request, {target.folder, target.named, fs::current_path()}, targets);
    if (!target.is_bundled() && target.jit_scripts.empty() && !settings.arguments.empty())
      target.arguments = settings.arguments;
    target.has_typed_arguments = !request.flags.arguments.empty();
    const auto alike = std::find_if(groups.begin(), groups.end(),
                                    [&](const TargetGroup& group) { return group.settings.has_same_values(settings); });
    (alike == groups.end() ? groups.emplace_back(TargetGroup{settings, {}}) : *alike).targets.push_back(target);
  }
  for (const TargetGroup& group : groups) {
    const std::optional<Setting>& python = group.settings.python;
    if (own_python() && !request.flags.python && python->value != own_python()->value)
      progress(printable(fmt::format("working on {}, as {} says", python->value, python->origin.label)));
  }
  return groups;
}

void require_one_python(const std::vector<TargetGroup>& groups) {
  const auto environment = [](const TargetGroup& group) {
    return real_path(probe_python(group.settings.python).prefix);
  };
  for (size_t i = 1; i < groups.size(); ++i) {
    if (environment(groups[i]) == environment(groups[0])) continue;
    throw BadInput(error("config-invalid", fmt::format("{} and {} are set to different Python environments",
                                                       groups[0].targets.at(0).source, groups[i].targets.at(0).source))
                       .with_fix("Name one of those folders, or choose an environment for both with --python."));
  }
}

const Settings& RepositorySettings::of(const fs::path& folder) const {
  for (const TargetGroup& group : groups) {
    const auto is_there = [&](const Target& target) { return target.folder == folder; };
    if (std::any_of(group.targets.begin(), group.targets.end(), is_there)) return group.settings;
  }
  return shared;
}

std::vector<Target> RepositorySettings::targets() const {
  std::vector<Target> all;
  for (const TargetGroup& group : groups) append(all, group.targets);
  return all;
}

RepositorySettings repository_settings(const SettingsRequest& request, const std::string& typed, const Target& root) {
  if (!builds_extensions(typed)) return {group_targets(request, {root}).front().settings, {}};
  const std::vector<TargetGroup> groups = group_targets(request, find_targets(typed));
  if (groups.size() == 1) return {groups[0].settings, groups};
  require_one_python(groups);
  Settings shared = read_settings(request, {root.folder, fs::current_path()}, {root});
  shared.python = groups[0].settings.python;
  return {shared, groups};
}

}  // namespace cuext
