// Targets as pip names them: a git URL, an sdist, a package, or the extensions in a requirements file.
#pragma once

#include "cli/commands/config/settings.hpp"

namespace cuext {

/// `typed`, with the folder of its sources in the place of each such target, and then those of `files`. Throws Stop or
/// BadInput.
Strings fetch_targets(const Strings& typed, const Strings& files, const Settings& flags);

}  // namespace cuext
