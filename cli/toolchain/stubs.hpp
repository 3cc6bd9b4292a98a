// Libraries that only serve for linking, as in the stubs folder of NVIDIA's own toolkit. NVIDIA's wheels have none.
#pragma once

#include "probes/machine/machine.hpp"

namespace cuext {

/// Has `compiler` make those that the fetched `toolkit` lacks: of the driver's libraries, from their headers, and of
/// the maths libraries, from those in `wheel_folders`. Throws Stop.
void add_stubs(const fs::path& toolkit, const Strings& wheel_folders, const fs::path& compiler);

}  // namespace cuext
