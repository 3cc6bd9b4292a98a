// Carrying out a plan: installing and building until the scripts' imports work, or nothing more would help.
#pragma once

#include <list>

#include "cli/environment/import_check.hpp"
#include "cli/environment/plan.hpp"
#include "cli/environment/relaxation.hpp"
#include "cli/environment/sources.hpp"

namespace cuext {

struct Provisioned {
  std::vector<Requirement> packages;  // from an index
  std::list<SourcePackage> sources;
  std::map<std::string, Finding> failed_packages;
  Findings other_failures;                      // of submodules, and of choosing a fork
  std::map<std::string, std::string> withheld;  // what the user has not agreed to, and the place that asks for it
  std::vector<ImportFailure> import_failures;
  bool has_tried_imports = false;
  Strings options;  // on indexes
};

struct ProvisionHooks {
  /// Asks the user about one thing that was not in the plan.
  Agrees agrees;
  BuildExtensions build;
  /// Called before the scripts' imports are tried, if something uses torch's JIT.
  std::function<void()> serve_jit;
  /// May replace binaries.
  std::function<void(const Provisioned&)> verify;
};

/// One failure does not stop the rest. Throws Stop if there is no environment or no torch, or no index answers.
Provisioned provision(SetupPlan& plan, const ProvisionHooks& hooks);

}  // namespace cuext
