// Putting a built project where the user wants it: into the environment, into --out, or else into the cache.
#pragma once

#include "cli/options/options.hpp"
#include "cli/report/finding.hpp"
#include "cli/wheel/tree.hpp"

namespace cuext {

/// Refuses before the long part what would otherwise fail after it, and makes --out absolute.
void check_destination(Options& options, const Python& python);

/// Returns the folder from which the tree is importable. Throws Stop.
fs::path deliver(const Tree& tree, const Options& options, const Python& python, Findings& findings);

}  // namespace cuext
