// The way in which build_modules() ends for a module that may not fail.
#pragma once

#include "cli/build/schedule.hpp"

namespace cuext {

struct FailedModule : Stop {
  FailedModule(const Finding& failure, const ModulePlan* failed) : Stop(failure), plan(failed) {}
  const ModulePlan* plan;  // among those that were given
};

}  // namespace cuext
