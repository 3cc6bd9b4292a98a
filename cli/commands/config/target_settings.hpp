// Which settings hold for which target: flags first, then its cuext.toml files, then the environment.
#pragma once

#include "cli/commands/config/settings.hpp"
#include "cli/targets/target.hpp"

namespace cuext {

struct SettingsRequest {
  Settings flags;
  bool has_saved_gpus = false;  // which beat TORCH_CUDA_ARCH_LIST
  bool starts_programs = true;  // else those that a cuext.toml names need no trust
  bool runs_targets = true;     // else naming a folder is no agreement to them
};

struct TargetGroup {
  Settings settings;
  std::vector<Target> targets;
};

// These throw BadInput.

/// A target goes by the cuext.toml in its own folder, then in the folder that the user named, then in the current one;
/// never by a sibling's. Targets with the same settings form a group. With no target, there is one for this folder.
std::vector<TargetGroup> group_targets(const SettingsRequest& request, const std::vector<Target>& targets);

inline Settings settings_here(const SettingsRequest& request) { return group_targets(request, {}).front().settings; }

/// For a command that works on one environment.
void require_one_python(const std::vector<TargetGroup>& groups);

/// For a command that checks a repository as a whole.
struct RepositorySettings {
  Settings shared;
  std::vector<TargetGroup> groups;  // of its extensions; none if it builds none

  const Settings& of(const fs::path& folder) const;
  std::vector<Target> targets() const;
};

/// `typed` is its folder, which resolves to `root`.
RepositorySettings repository_settings(const SettingsRequest& request, const std::string& typed, const Target& root);

}  // namespace cuext
