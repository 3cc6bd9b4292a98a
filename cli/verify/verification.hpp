// One pass of all of verify's checks.
#pragma once

#include "cli/report/report.hpp"
#include "cli/verify/subjects.hpp"

namespace cuext {

/// The build that replaces a faulty copy.
struct Rebuild {
  std::string source;
  std::optional<fs::path> out;  // else it is installed

  bool operator==(const Rebuild&) const = default;
};

/// Fills `report`, and returns the builds that would cure its errors. Throws Stop.
std::vector<Rebuild> run_verification(const Scope& scope, const Options& options, Report& report);

}  // namespace cuext
