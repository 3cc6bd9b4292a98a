// Choosing the toolkit, host compiler and archs to build with. Pure, given the facts and a way to try a pair.
#pragma once

#include <functional>

#include "cli/pairing/arch.hpp"
#include "cli/report/finding.hpp"
#include "probes/toolchain/machine.hpp"
#include "probes/toolchain/trial.hpp"

namespace cuext {

/// What a torch and a toolkit ask of the compiler; presets/pairings.toml describes the fields.
struct Limits {
  int oldest_standard = 0;
  int usual_standard = 0;
  int oldest_gcc = 0;
};

Limits limits_for(const Version& torch, const Version& nvcc);

struct Pairing {
  Toolkit toolkit;
  HostCompiler compiler;
  Limits limits;
  Archs archs;
  Origin arch_origin;
  bool default_archs = false;  // nothing said which GPU to build for
  std::string proof;           // "toolchain" or "torch"
};

struct Verdict {
  std::optional<Pairing> pairing;  // without one, `findings` has the one error that says why
  Findings findings;
  Strings passed_over;
};

using TryPairing = std::function<Trial(const Toolkit&, const HostCompiler&, const Strings& nvcc_flags)>;

/// The first pair, in order of preference, that no known limit rules out and that passes `trial`.
/// Throws BadInput if `archs` is named and makes no sense.
Verdict choose_pairing(const Machine& machine, const std::optional<Setting>& archs, const TryPairing& trial);

}  // namespace cuext
