// Where Python finds a module, and whether it loads.
#pragma once

#include "probes/toolchain/python.hpp"

namespace cuext {

struct Resolution {
  fs::path file;     // empty if the import would fail
  fs::path package;  // then the package, or the module in its place, at which the search ended
};
CUEXT_JSON(Resolution, file, package)

struct Lookup {
  std::string name;
  Resolution installed;                  // for a program in a folder that holds nothing of that name
  std::vector<Resolution> from_folders;  // for a program in each of the given folders
  Strings copies;                        // every file of that name on any of those paths
};
CUEXT_JSON(Lookup, name, installed, from_folders, copies)

/// Imports nothing. With no `names`, looks up every binary module on Python's path. Throws std::runtime_error.
std::vector<Lookup> locate_modules(const Python& python, const std::optional<Strings>& names, const Strings& folders);

/// Loads `root`/`file` after torch, in a child process. Returns the error, or nothing if it loads.
std::optional<std::string> try_loading(const Python& python, const std::string& name, const fs::path& root,
                                       const std::string& file);

}  // namespace cuext
