// Running the jobs that the cache can't answer, on one pool, through Ninja.
#pragma once

#include "cli/compile/jobs.hpp"
#include "probes/machine/machine.hpp"

namespace cuext {

struct ModulePlan {
  ModuleJob job;
  fs::path folder;        // the user's own, for messages
  bool may_fail = false;  // without stopping the others
};

/// One result for each plan. `nearly_done` is called, perhaps often, once a single compile is left.
/// Throws Stop with the first compile or link error, unless that module may fail.
std::vector<BuiltModule> build_modules(const std::vector<ModulePlan>& plans, const Machine& machine, int jobs,
                                       const std::function<void()>& nearly_done);

}  // namespace cuext
