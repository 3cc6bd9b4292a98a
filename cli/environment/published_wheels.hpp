// The wheels that an extension's makers publish outside the index, one for each torch. They save hours of compiling.
#pragma once

#include "cli/environment/worklist.hpp"

namespace cuext {

/// The site that has them, which the user must agree to; empty if the table knows none for that distribution.
std::string wheel_site(const std::string& name);

/// Installs one in the place of those sources, if there is one for this torch. `verify` has yet to accept it.
bool take_published_wheel(Worklist& work, SourcePackage& package);

}  // namespace cuext
