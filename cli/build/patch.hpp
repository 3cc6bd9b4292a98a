// The repairs of a project as a diff to send upstream.
#pragma once

#include "cli/build/project.hpp"

namespace cuext {

class Patch {
 public:
  /// The diff's paths start from `base`.
  explicit Patch(fs::path base) : base_(std::move(base)) {}

  /// `plans` are the project's modules, which are preprocessed but not compiled. Adds to `findings` what that shows.
  void add_project(const Project& project, std::span<const ModulePlan> plans, const BuildContext& context,
                   Findings& findings);

  /// Adds the `texts` of find_removed_python(), before or after the projects.
  void add_python(const std::map<fs::path, std::string>& texts);

  /// Empty if nothing needs a change. Throws Stop.
  std::string text(const Python& python) const;

 private:
  fs::path base_;
  std::map<fs::path, std::string> repaired_;  // by the user's file
  std::map<fs::path, Pairing> scripts_;       // whose flags are repaired last, on top of their other changes
};

}  // namespace cuext
