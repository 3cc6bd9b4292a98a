// From targets to modules that have compiled, linked and imported: what `build` and `doctor --deep` share.
#pragma once

#include <list>

#include "cli/builder/jobs.hpp"
#include "cli/commands/project.hpp"
#include "cli/report/report.hpp"
#include "cli/wheel/tree.hpp"

namespace cuext {

struct BuildResult {
  const Project* project;
  std::vector<BuiltModule> modules;
  Tree tree;
};

struct Building {
  /// Builds with `report.pairing`. There are no results if --strict meets a warning first. Failures throw Stop.
  Building(const std::vector<Target>& targets, const Options& options, const Machine& machine, Report& report);

  std::list<Project> projects;
  std::vector<BuildResult> results;
};

}  // namespace cuext
