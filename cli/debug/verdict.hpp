// From what a run left behind to findings: one for each place where a kernel went wrong.
#pragma once

#include "cli/debug/session.hpp"

namespace cuext {

/// Fills `report.debug`, and adds the findings. `has_gpu` says whether a clean run means anything.
void judge_run(const DebugRun& run, const DebugSetup& setup, bool has_gpu, Report& report);

}  // namespace cuext
