// Trying the scripts' imports, and adding what would cure a failure.
#pragma once

#include "cli/environment/worklist.hpp"

namespace cuext {

/// Verifies the binaries first. False if it has added nothing.
bool repair_imports(Worklist& work);

/// Verifies unless the installed versions have been. True if that has replaced one.
bool verify_changes(Worklist& work);

}  // namespace cuext
