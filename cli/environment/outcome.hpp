// What there is to say of a repository that has been set up, and what a lock records of it.
#pragma once

#include "cli/environment/provision.hpp"

namespace cuext {

/// What has failed is an error if a main script or a requirement file needs it, and else a warning.
Findings setup_findings(const SetupPlan& plan, const Provisioned& done);

/// False if the imports of a main script fail, or could not all be tried.
bool main_scripts_start(const SetupPlan& plan, const Provisioned& done);

LockedEnvironment lock_environment(const SetupPlan& plan, const Provisioned& done);

/// The error lock-drift, if a submodule is at another commit or a package has another version.
std::optional<Finding> environment_drift(const LockedEnvironment& locked, const SetupPlan& plan);

}  // namespace cuext
