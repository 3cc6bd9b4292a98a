// A throwaway view of a project, in which setup.py and the compilers may write and a later edit changes nothing.
#pragma once

#include <map>

#include "probes/util/text.hpp"

namespace cuext {

class KeptCopy;

/// Code and small files are copied; data sets and environments are only linked. So are the project's neighbours, up
/// to the top of its checkout and at least three folders above it, for paths such as ../common. The staged project's
/// path is plain if `root`'s is.
struct Stage {
  fs::path original;  // the user's folder
  fs::path checkout;  // the outermost repository that holds it; else the folder that the user named
  fs::path root;
  fs::path project;                           // three levels under `root`, unless the checkout is deeper
  std::map<std::string, std::string> stamps;  // of each entry, by its path in the project; empty for a link
  std::vector<fs::path> omitted;              // the user's folders that are tagged as caches

  /// Holds the view of the environment, and of other folders that lie elsewhere.
  fs::path outside() const { return root.parent_path() / "outside"; }

  Strings names() const;
  /// The files that have been created or changed anywhere in the view, by their paths from the project.
  Strings written() const;
  /// True if an entry of the staged project has gone, or a link has been made there.
  bool is_rearranged() const;
  /// Turns each link on the way to a folder, by its path from the project, into a folder of links. Returns where the
  /// folder is then; nullopt if it is none, or lies outside the stage.
  std::optional<fs::path> unlink_folder(const fs::path& folder) const;
  /// Changes a file, by its path from the project, in the stage alone. False if it lies outside the stage.
  bool rewrite(const fs::path& file, std::string_view content) const;
};

/// Without `copy`, the project's own entries are only linked too. `named` is the folder under which it was found.
/// With `kept`, an earlier command's copy is brought up to date.
Stage stage_project(const fs::path& original, const fs::path& root, bool copy = true, const fs::path& named = {},
                    KeptCopy* kept = nullptr);

/// Makes a link that a project's code takes for `real` itself, and can't write through.
void link_in_view(const fs::path& real, const fs::path& link);

bool is_header(const fs::path& file);
/// What is given to nvcc; and what is given to any compiler of C, C++ or CUDA.
bool is_cuda_source(const fs::path& file);
bool is_source(const fs::path& file);
/// True for a folder of installed packages.
bool is_environment(const fs::path& folder);

}  // namespace cuext
