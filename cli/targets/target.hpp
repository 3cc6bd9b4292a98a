// A target on the command line: a folder with a setup.py, a pyproject.toml or a JIT script, a repository that holds
// some, or a bundled extension.
#pragma once

#include "cli/findings/finding.hpp"
#include "probes/project/build_arguments.hpp"
#include "probes/util/text.hpp"

namespace cuext {

struct Target {
  fs::path folder;          // absolute; for a bundled extension, its sources unpacked in the cache
  std::string source;       // how to name it from anywhere: the folder, or the bundled extension's name
  fs::path named = folder;  // the folder on the command line, under which it was found
  Strings jit_scripts{};    // that declare its extensions, if no setup.py does
  BuildArguments arguments{};
  bool has_typed_arguments = false;  // else they are from a cuext.toml

  bool is_bundled() const { return source != folder; }
  /// The name of the file that declares its extensions.
  std::string script() const;
};

Strings bundled_names();

/// `typed` with each name that does not exist replaced by that of the nearest folder, if one is near.
std::optional<fs::path> meant_folder(const fs::path& typed);

/// The folder itself, if it has Python files or submodules. One with a setup.py wins over a bundled extension of the
/// same name. Throws BadInput, or Stop if an empty submodule is why there is nothing.
Target resolve_target(const std::string& typed);

/// True if the folder's own build has extensions, so that no others are looked for in it.
bool stands_alone(const fs::path& folder);
/// The named folder if it stands alone; else every folder in it that builds an extension. Throws as resolve_target().
std::vector<Target> find_targets(const std::string& typed);
/// The error for the extensions under `folder` that are written for torch.utils.ffi, if there are any.
std::optional<Finding> check_ffi(const fs::path& folder);

/// False for a project that may use extensions, but shows no sign of building one. Throws as resolve_target() does.
bool builds_extensions(const std::string& typed);

}  // namespace cuext
