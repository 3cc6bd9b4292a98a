// From a recipe and a pairing to jobs: the flags that torch's own builder would pass, after repairs.
#pragma once

#include "cli/builder/choices.hpp"
#include "cli/builder/jobs.hpp"
#include "cli/pairing/pairing.hpp"
#include "cli/project/source_repairs.hpp"

namespace cuext {

struct PlanInputs {
  const Machine& machine;
  const Pairing& pairing;
  const Stage& stage;
  const Recipe& recipe;
  BuildChoices choices;
  const SourceRepairs& source_repairs;
};

/// The folders of the headers of torch, its NVIDIA wheels and Python, and the folders under them.
Strings environment_folders(const Python& python);

/// Sorts `job.include_dirs` into those to scan and those of the environment, and notes the tools in its context.
void place_job(CompileJob& job, const Strings& environment, const Toolkit& toolkit, const HostCompiler& compiler);

/// Throws Stop for a source that is missing or is neither C++ nor CUDA.
void check_sources(const Extension& extension, const Stage& stage);

/// Adds its repairs to `findings`. Throws as check_sources() does.
ModuleJob plan_module(const Extension& extension, const PlanInputs& inputs, Findings& findings);

/// What a fingerprint says of the environment, the tools and the `archs`, which are empty without CUDA code.
Fingerprint start_fingerprint(const Extension& extension, const Archs& archs, const Machine& machine,
                              const Pairing& pairing);

/// The lines of a fingerprint's provenance that tell the user's choices.
FingerprintPart choice_lines(const BuildChoices& choices);

/// The lines of a fingerprint's ABI part that come from the environment.
FingerprintPart environment_abi(const Machine& machine);

}  // namespace cuext
