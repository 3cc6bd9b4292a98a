// `build`, which `verify --fix` and `debug` do too.
#pragma once

#include "cli/commands/build_run.hpp"
#include "cli/prebuilt/prebuilt.hpp"

namespace cuext {

struct PrebuiltGroup {
  Python python;
  std::list<TakenWheel> wheels;
};

struct DeliveredBuild {
  const BuildResult* result;
  fs::path root;  // from which its packages are importable
};

/// Takes the wheels that fit from a folder or an index, and leaves in `run` only what has to be compiled.
std::list<PrebuiltGroup> take_wheels(BuildRun& run, const std::string& place, Report& report);

/// Puts the results of `run`, and any wheels, where it says, and adds the modules to `report`. Delivers nothing if a
/// second build differs. Throws Stop.
std::vector<DeliveredBuild> deliver(BuildRun& run, const std::list<PrebuiltGroup>& prebuilt, Report& report);

}  // namespace cuext
