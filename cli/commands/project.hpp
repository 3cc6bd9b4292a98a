// A target, staged and with its recipe read: the first step of every command that needs setup.py.
#pragma once

#include "cli/commands/options.hpp"
#include "cli/pairing/pairing.hpp"
#include "probes/project/recipe.hpp"
#include "probes/support/cache.hpp"

namespace cuext {

struct Project {
  /// setup.py is shown `pairing`'s tools and archs. Throws Stop if it fails, and BadInput if it declares no extension.
  Project(const Target& named, const Options& options, const Machine& machine, const std::optional<Pairing>& pairing);

  Target target;
  TempFolder scratch = make_scratch();
  Stage stage;
  Recipe recipe;
};

}  // namespace cuext
