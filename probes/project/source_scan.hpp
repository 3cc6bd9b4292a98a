// The names that a C++ or CUDA source uses, found without preprocessing it. Code under a false #if counts too, so
// the answer errs towards too many names.
#pragma once

#include <set>

#include "probes/support/text.hpp"

namespace cuext {

struct SourceNames {
  std::set<std::string> names;      // identifiers, except those after "." or "->"
  std::set<std::string> qualified;  // each adjacent pair, as "torch::nn"
  std::set<std::string> includes;   // as written
  std::set<std::string> files;      // those that were read, as found
};

/// Adds the names in `text`, leaving out comments and literals.
void scan_text(std::string_view text, SourceNames& into);

/// Scans `files` and whatever they include from their own folders or `include_dirs`. Paths are relative to `root`.
SourceNames scan_sources(const fs::path& root, const Strings& files, const Strings& include_dirs);

/// `path` without "." and "..", unless a symbolic link makes that another file.
std::string tidy_path(const fs::path& root, const fs::path& path);

}  // namespace cuext
