// A target on the command line: a folder with a setup.py, or a bundled extension.
#pragma once

#include "probes/support/text.hpp"

namespace cuext {

struct Target {
  fs::path folder;     // absolute; for a bundled extension, its sources unpacked in the cache
  std::string source;  // how to name it from anywhere: the folder, or the bundled extension's name
};

Strings bundled_names();

/// A folder with a setup.py wins over a bundled extension of the same name. With `any_project`, a folder
/// with Python files or submodules will do too. Throws BadInput.
Target resolve_target(const std::string& typed, bool any_project = false);

}  // namespace cuext
