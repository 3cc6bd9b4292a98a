// What a pyproject.toml says of how its project is built, and so which file a build starts from.
#pragma once

#include "probes/storage/json.hpp"
#include "probes/util/text.hpp"

namespace cuext {

struct BuildSystem {
  std::string backend{};  // empty for setuptools
  Strings backend_path{};
  Strings requirements{};
  std::string name{};      // of the distribution, if the file gives it
  bool has_hooks = false;  // it configures steps that may compile
  std::string problem{};   // why the file can't be read
};
CUEXT_JSON(BuildSystem, backend, backend_path, requirements, name)

BuildSystem read_build_system(const fs::path& folder);

/// True if the build goes through a backend other than setuptools. A setup.py with extensions wins over a backend that
/// would pass it by.
bool uses_backend(const fs::path& folder);

/// True for a name that build_file() may give.
bool is_named_like_setup(const fs::path& file);

/// "setup.py"; "pyproject.toml" if that file leads to compiled code; a script such as "setup_cuda.py"; or nothing.
std::string build_file(const fs::path& folder);

/// True if the project is built by CMake or Meson from its top, or its backend is its own.
bool has_native_backend(const fs::path& folder);

}  // namespace cuext
