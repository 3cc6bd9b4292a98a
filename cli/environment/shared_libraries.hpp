// System libraries that an installed package can't be imported without, such as libGL on a machine with no screen.
#pragma once

#include "cli/environment/import_check.hpp"

namespace cuext {

/// Fetches the library that `failure` names, and has the environment load it before that package. False if it is none
/// of the table's, or that has been done. Throws Stop.
bool provide_shared_library(const ImportFailure& failure, const Python& python);

}  // namespace cuext
