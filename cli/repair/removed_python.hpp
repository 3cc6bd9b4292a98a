// What a project's Python code uses that Python or an installed package has removed. The rules are
// presets/removed_python.toml.
#pragma once

#include "cli/findings/finding.hpp"
#include "probes/machine/python.hpp"

namespace cuext {

struct RemovedPython {
  /// The warning removed-python-api; a note if the search failed; nothing if all is well.
  std::optional<Finding> finding;
  /// The repaired bytes of each file that changes, by its real path.
  std::map<fs::path, std::string> texts;
};

/// `files` are absolute or start from `root`, as the places in the finding do. It runs and changes none of them, and
/// leaves out a link that leads out of `root`.
RemovedPython find_removed_python(const fs::path& root, const Strings& files, const Python& python);

}  // namespace cuext
