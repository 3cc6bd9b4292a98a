// `build --prebuilt`.
#pragma once

#include "cli/options/options.hpp"
#include "cli/report/report.hpp"

namespace cuext {

/// Delivers the targets that have a wheel, and leaves the others in `targets`. It looks for no compiler.
void deliver_prebuilt(std::vector<Target>& targets, Options& options, Report& report);

}  // namespace cuext
