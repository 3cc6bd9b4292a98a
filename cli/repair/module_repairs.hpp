// The repairs of flags for a module that cuext compiles itself, and so knows as a whole.
#pragma once

#include "cli/repair/flag_repairs.hpp"

namespace cuext {

struct Repaired {
  Extension extension;  // with one -std where torch or nvcc need one, and no choice of arch or host compiler
  Archs archs;
  Findings findings;
  bool uses_lto = false;
};

/// Both commands of a module that cuext compiles itself. Without `repairs`, the project's own standard and archs
/// stand, as they would for torch's builder.
Repaired repair(const Extension& extension, const RepairContext& context, bool repairs = true);

}  // namespace cuext
