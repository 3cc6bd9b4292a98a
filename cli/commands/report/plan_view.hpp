// The plan of `setup`, for people and for programs.
#pragma once

#include "cli/commands/report/machine_view.hpp"
#include "cli/environment/plan_step.hpp"

namespace cuext {

/// It leaves out the packages that are installed already.
Rows plan_rows(const std::vector<PlanStep>& plan);
Json plan_json(const std::vector<PlanStep>& plan);

}  // namespace cuext
