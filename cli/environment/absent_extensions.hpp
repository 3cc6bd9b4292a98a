// The well-known extensions that a repository imports, and that are not installed.
#pragma once

#include "cli/findings/finding.hpp"
#include "cli/verify/checked_modules.hpp"

namespace cuext {

/// An error for those that the main script needs to start, and a warning for the rest.
Findings check_absent_extensions(const Scope& scope, const std::optional<Setting>& interpreter);

}  // namespace cuext
