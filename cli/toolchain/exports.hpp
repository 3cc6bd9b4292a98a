// Handing a pairing to pip, uv, CMake and torch's JIT, through variables.
#pragma once

#include "cli/pairing/pairing.hpp"

namespace cuext {

/// Where a variable can't say it, this writes a small script or a link into the cache, and names that.
/// `python_first` puts the interpreter's folder at the front of PATH.
Environment exports_for(const Machine& machine, const Pairing& pairing, int jobs, bool python_first);

/// Writes a shell script, unless it is there already, and returns `path`.
fs::path write_shim(const fs::path& path, const std::string& body);

/// Commands that make those changes, in "sh" or "fish".
std::string export_script(const Environment& changes, const std::string& shell);

}  // namespace cuext
