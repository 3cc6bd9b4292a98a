// A pyproject.toml that names a backend other than setuptools. Its build is an external one.
#pragma once

#include "cli/build/backends/backend.hpp"

namespace cuext {

const Backend& pyproject_backend();

}  // namespace cuext
