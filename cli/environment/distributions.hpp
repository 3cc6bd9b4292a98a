// The distributions that an environment has, by their installers' records.
#pragma once

#include "cli/targets/requirement.hpp"

namespace cuext {

struct Distribution {
  std::string name;  // in its normal spelling
  std::string version;
  fs::path record;  // its .dist-info or .egg-info

  /// The lines of Requires-Dist, not yet parsed.
  std::vector<Requirement> requirements() const;
  /// Relative to the folder of the record.
  Strings files() const;
};

/// By name. Of two with one name, it has the one that Python imports.
using Distributions = std::map<std::string, Distribution>;

Distributions installed_distributions(const Python& python);

/// Null if none has installed it.
const Distribution* owner_of_file(const Distributions& all, const fs::path& file);

/// For each requirement, whether its package is installed in a version that it allows.
std::vector<bool> are_installed(const std::vector<Requirement>& requirements, const Distributions& all, const Pip& pip);

/// Removes the records that a killed installer has left without their files, so that the next installs those again.
void forget_unfinished(const Python& python, fs::file_time_type since);

}  // namespace cuext
