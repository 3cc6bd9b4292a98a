// From a recipe and a pairing to jobs: the flags that torch's own builder would pass, after repairs.
#pragma once

#include "cli/builder/jobs.hpp"
#include "cli/pairing/pairing.hpp"

namespace cuext {

struct PlanInputs {
  const Machine& machine;
  const Pairing& pairing;
  const Stage& stage;
  const Recipe& recipe;
  bool full_headers = false;
};

/// Throws Stop for a source that is missing or is neither C++ nor CUDA.
void check_sources(const Extension& extension, const Stage& stage);

/// Adds its repairs to `findings`. Throws as check_sources() does.
ModuleJob plan_module(const Extension& extension, const PlanInputs& inputs, Findings& findings);

/// The lines of a fingerprint's ABI part that come from the environment.
FingerprintPart environment_abi(const Machine& machine);

}  // namespace cuext
