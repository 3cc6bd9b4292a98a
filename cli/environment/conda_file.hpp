// Reading conda's environment.yml.
#pragma once

#include "cli/targets/requirements_file.hpp"

namespace cuext {

/// Adds its packages to `reader`, those of conda under conda's names. `place` is its name for messages. Returns false
/// for YAML of another kind. Throws BadInput.
bool read_conda_file(const fs::path& file, const std::string& place, RequirementsReader& reader);

}  // namespace cuext
