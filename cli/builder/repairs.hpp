// Bringing a project's flags into line with the pairing. Each change is reported; the project's files stay as they are.
#pragma once

#include "cli/pairing/pairing.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

struct Repaired {
  Extension extension;  // with exactly one -std for each compiler, and no choice of arch or host compiler
  Archs archs;
  Findings findings;
};

Repaired repair(const Extension& extension, const Pairing& pairing);

/// The year of "c++14", "gnu++1z" or "c++98", less 2000; nothing for a spelling that the compiler will have to judge.
std::optional<long> standard_year(const std::string& standard);

}  // namespace cuext
