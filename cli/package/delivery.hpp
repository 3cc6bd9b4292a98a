// Putting built projects where the user wants them: into the environment, into a folder, or else into the cache.
#pragma once

#include "cli/build/tree.hpp"
#include "cli/findings/finding.hpp"

namespace cuext {

struct Destination {
  bool install = false;
  std::optional<fs::path> out{};
  bool out_is_target = false;  // the user also named that folder to have it built
  bool editable = false;       // with `install`
};

/// Refuses before the long part what would otherwise fail after it, and makes `out` absolute.
void check_destination(Destination& destination, const Python& python);

struct Deliverable {
  const Tree& tree;
  const Python& python;
  const Stage* stage = nullptr;  // null for a tree from a wheel
};

struct Placed {
  fs::path root;                            // from which the tree is importable; for a build in place, `out`
  std::map<std::string, fs::path> modules;  // the file of each
};

/// Throws Stop if it would meet a conflict under `out`.
void check_deliverable(const Deliverable& one, const Destination& destination);

/// Returns where each has gone. A conflict under `out` stops all before any is delivered. Throws Stop.
std::vector<Placed> deliver_all(const std::vector<Deliverable>& all, const Destination& destination,
                                Findings& findings);

}  // namespace cuext
