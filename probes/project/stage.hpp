// A throwaway view of a project, in which setup.py and the compilers may write and a later edit changes nothing.
#pragma once

#include <map>

#include "probes/support/text.hpp"

namespace cuext {

/// Code and small files are copied; data sets and environments are only linked. So are the project's neighbours, up
/// to three folders above it, for paths such as ../common. The staged project's path is plain if `root`'s is.
struct Stage {
  fs::path original;  // the user's folder
  fs::path root;
  fs::path project;                           // always the same number of levels under `root`
  std::map<std::string, std::string> stamps;  // of each entry, by its path in the project; empty for a link

  Strings names() const;
  /// The files that have been created or changed in the staged project.
  Strings written() const;
  /// Changes a file, by its path from the project, in the stage alone: links on the way to it become copies.
  /// False if it lies outside the stage.
  bool rewrite(const fs::path& file, std::string_view content) const;
};

/// Without `copy`, the project's own entries are only linked too.
Stage stage_project(const fs::path& original, const fs::path& root, bool copy = true);

bool is_header(const fs::path& file);
/// True for a folder of installed packages.
bool is_environment(const fs::path& folder);

}  // namespace cuext
