// When an import fails because two packages are of different ages: the version that would cure it.
#pragma once

#include "cli/environment/import_check.hpp"
#include "cli/environment/relaxation.hpp"

namespace cuext {

struct VersionLimit {
  std::string name;
  VersionChoice choice;
};

using AcceptsLimit = std::function<bool(const VersionLimit&)>;

/// The least change that might cure `failure` and is accepted. It tries other versions of a package apart from the
/// environment, and never names torch or its companions.
std::optional<VersionLimit> find_limit(const ImportFailure& failure, const AcceptsLimit& accepts,
                                       const PackagesRequest& request, const Decisions& decisions,
                                       const Installer& installer, const Pip& pip);

}  // namespace cuext
