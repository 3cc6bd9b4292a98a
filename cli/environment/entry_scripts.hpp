// The scripts of a repository that users start.
#pragma once

#include "cli/environment/instructions.hpp"

namespace cuext {

/// The main one first: those that the instructions run, or that are named like one.
Strings entry_scripts(const fs::path& root, const Instructions& instructions);

}  // namespace cuext
