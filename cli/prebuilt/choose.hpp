// Finding the wheel that is what a build of a checkout would give.
#pragma once

#include "cli/pairing/arch.hpp"
#include "cli/prebuilt/shelf.hpp"
#include "cli/steps/outcome_check.hpp"
#include "cli/wheel/tree.hpp"
#include "probes/toolchain/machine.hpp"

namespace cuext {

struct Wanted {
  Target target;
  const Machine& machine;
  Archs archs;              // on which it has to run; none if any will do
  FingerprintPart choices;  // that it has to have been built with
  OutcomeCheck& outcome;
};

struct PrebuiltWheel {
  Tree tree;
  Strings switches;  // the variables that setup.py read on the way to what it holds
};

/// The unpacked tree, under `scratch`, of a wheel that fits and imports. Without one, a warning says why.
std::optional<PrebuiltWheel> choose_prebuilt(const Shelf& shelf, const Wanted& wanted, const fs::path& scratch,
                                             Findings& findings);

}  // namespace cuext
