// Putting the launcher in the way of other builders: CMake through its variables, torch's through a Python hook.
#pragma once

#include "cli/launcher/settings.hpp"
#include "cli/pairing/pairing.hpp"

namespace cuext {

/// Adds to `exports`, which exports_for() made. `stage` is as in LaunchSettings.
void add_launcher(Environment& exports, const Machine& machine, const Pairing& pairing, const BuildChoices& choices,
                  int jobs, const fs::path& stage = {});

/// After that, for a build tool that knows no launcher, such as Meson: CXX, CUDACXX and PATH lead to it.
void launch_named_compilers(Environment& exports, const fs::path& stage);

}  // namespace cuext
