// The first steps of a plan: submodules, the environment and torch.
#pragma once

#include "cli/environment/distributions.hpp"
#include "cli/environment/installer.hpp"
#include "cli/environment/plan.hpp"

namespace cuext {

/// Also those that the fetched ones bring. Returns the failures.
Findings fetch_submodules(SetupPlan& plan);

constexpr const char* kUnfinishedMark = "cuext-setup.unfinished";

/// Until it is removed, a mark in the environment tells a later run that an installer may have been killed.
class InstallerMark {
 public:
  /// Clears up after such a kill.
  explicit InstallerMark(const Python& python);
  void remove() const { fs::remove(file_); }

  bool was_killed = false;

 private:
  fs::path file_;
};

/// Installs torch if the plan has one to install, and those of its companions that only its own index has. Returns the
/// requirements that keep them as they are; none if the user has not agreed to that. Throws Stop.
Strings provide_torch(SetupPlan& plan, const Installer& installer, const Strings& options, const Agrees& agrees);

/// Its releases are numbered as torch's. The later ones accept any torch, but load only with one that is as new.
Requirement torchaudio_for(const Distributions& installed);

}  // namespace cuext
