// Installing packages from an index with as many of their pins as can be kept. pip or uv does each resolution.
#pragma once

#include "cli/environment/decisions.hpp"
#include "cli/environment/distributions.hpp"
#include "cli/environment/installer.hpp"

namespace cuext {

struct PackagesRequest {
  std::vector<Requirement> wanted{};
  std::vector<Requirement> constraints{};  // the authors', which may be relaxed
  Strings fixed{};                         // requirements that never are: torch
  Strings limits{};                        // the same for constraints
  Strings options{};
  std::vector<IndexOption> spare_indexes{};  // each is tried for the requirements of its line
  Strings only_wheels{};
  bool keeps_pins = false;
  bool no_dependencies = false;
};

/// The versions that are asked for now.
std::string specifier_of(const Requirement& requirement, const Decisions& decisions);
/// That, within the limits. It is for a source, as the installer gets the limits by themselves.
std::string allowed_versions(const Requirement& requirement, const Decisions& decisions);

/// Returns why each package that it has left out can't be installed. Adds to `decisions` the pins that it relaxes, and
/// the sdists that need cuext's own build. Throws Stop.
std::map<std::string, Finding> install_packages(const PackagesRequest& request, const Installer& installer,
                                                const Pip& pip, Decisions& decisions);

/// True if some versions of all that is wanted go with `limit`.
bool can_meet(const PackagesRequest& request, const std::string& limit, const Installer& installer);

}  // namespace cuext
