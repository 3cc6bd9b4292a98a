// When an import fails because two packages are of different ages: the version that would cure it.
#pragma once

#include "cli/environment/import_check.hpp"
#include "cli/environment/relaxation.hpp"

namespace cuext {

struct VersionLimit {
  std::string name;
  VersionChoice choice;
};

/// Those that might cure `failure`, the least change first. It tries other versions of a package apart from the
/// environment, and never names torch or its companions.
std::vector<VersionLimit> limits_for(const ImportFailure& failure, const PackagesRequest& request,
                                     const Decisions& decisions, const Installer& installer, const Pip& pip);

}  // namespace cuext
