// What in a project's C++ and CUDA no longer compiles, found without compiling. The rules are presets/ports.
#pragma once

#include "cli/pairing/pairing.hpp"

namespace cuext {

struct SourceSet {
  fs::path root;   // what relative paths start from
  fs::path shown;  // the user's name for `root`
  Strings sources;
  Strings include_dirs;
  Strings flags;
  bool is_built = true;  // false if it is only a guess that these are compiled, which makes errors warnings
};

Findings check_removed_apis(const SourceSet& set, const Machine& machine, const std::optional<Pairing>& pairing);

}  // namespace cuext
