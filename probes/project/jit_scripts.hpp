// The scripts that have torch's JIT build an extension, found without running them.
#pragma once

#include <map>

#include "probes/util/text.hpp"

namespace cuext {

/// True for a Python file, other than a setup.py, that calls torch's JIT load().
bool calls_jit(const fs::path& file);

/// The names of the scripts in each folder under `folder` that belongs to none of extension_folders(). Where a project
/// has wrapped load() in a function, those are the scripts that call the wrapper.
std::map<fs::path, Strings> jit_scripts_under(const fs::path& folder);

}  // namespace cuext
