// A module that every Python of an environment imports as it starts.
#pragma once

#include "probes/machine/python.hpp"
#include "probes/storage/json.hpp"

namespace cuext {

/// Installs the embedded script `module` as a distribution that `pip uninstall` can remove, with `settings` beside it.
void install_site_hook(const Python& python, const std::string& distribution, const std::string& module,
                       const Json& settings);
/// Null if it is not installed.
Json site_hook_settings(const Python& python, const std::string& module);

}  // namespace cuext
