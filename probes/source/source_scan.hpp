// The names that a C++ or CUDA source uses, found without preprocessing it. Code under a false #if counts too, so
// the answer errs towards too many names.
#pragma once

#include <set>

#include "probes/util/text.hpp"

namespace cuext {

struct SourceNames {
  std::set<std::string> names;      // identifiers, except those after "." or "->"; and "<<<" for a kernel's launch
  std::set<std::string> qualified;  // as "torch::nn", "namespace torch", ".index", and ".index(" if it gets arguments
  std::set<std::string> tested;     // the names that an #if asks about
  std::set<std::string> macros;     // that are defined
  std::set<std::string> includes;   // as written, those of __has_include too; "" for one that a macro spells
  std::set<std::string> foreign;    // those of them that were not found among the project's files
  std::set<std::string> files;      // those that were read, as found

  /// A pattern matches a name, a pair or an include. A final * matches any ending.
  bool mentions(const Strings& patterns) const;
};

bool matches(const std::set<std::string>& names, const std::string& pattern);
bool matches_any(const Strings& patterns, const std::string& name);

/// Adds the names in `text`, leaving out comments and literals.
void scan_text(std::string_view text, SourceNames& into);

/// Scans `files` and whatever they include from their own folders or `include_dirs`. Paths are relative to `root`.
SourceNames scan_sources(const fs::path& root, const Strings& files, const Strings& include_dirs);
/// Only the files of that, which is quicker.
std::set<std::string> included_files(const fs::path& root, const Strings& files, const Strings& include_dirs);

/// `path` without "." and "..", unless a symbolic link makes that another file.
std::string tidy_path(const fs::path& root, const fs::path& path);

}  // namespace cuext
