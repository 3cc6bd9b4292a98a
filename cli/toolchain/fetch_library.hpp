// Installing a system library into cuext's own folder, without root.
#pragma once

#include "cli/toolchain/libraries.hpp"
#include "probes/machine/machine.hpp"

namespace cuext {

/// From conda-forge, else from the system's apt. Leaves alone one that is there. Throws Stop.
Fetched fetch_library(const SystemLibrary& library, const Machine& machine);

}  // namespace cuext
