// The part of cuext.lock that `setup` writes: the Python, the packages and the commits.
#pragma once

#include "probes/storage/json.hpp"

namespace cuext {

struct LockedEnvironment {
  std::string python;      // "3.11"
  Strings packages;        // each as "name==version"
  Strings sources;         // URLs with their commits or hashes, sdists, and folders of the repository
  Strings indexes;         // each as an option of pip's
  std::string torch_cuda;  // "12.8"
  std::map<std::string, std::string> submodules;  // the commit of each, by its path
};

/// Nothing if the file is missing or has no such part. Throws BadInput.
std::optional<LockedEnvironment> read_locked_environment(const fs::path& file);

/// To follow lock_text().
std::string environment_text(const LockedEnvironment& environment);

}  // namespace cuext
