// A project that drives CMake or the like by itself, or needs a library built first: its build runs in the stage,
// through the launcher.
#pragma once

#include "cli/build/backends/backend.hpp"

namespace cuext {

const Backend& external_backend();

}  // namespace cuext
