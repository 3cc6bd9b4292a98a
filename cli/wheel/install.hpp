// Installing a built project into a Python environment, as a wheel, through pip or uv.
#pragma once

#include "cli/wheel/tree.hpp"

namespace cuext {

/// The start of the command that installs a wheel. Throws Stop if there is neither pip nor uv.
Strings installer_for(const Python& python);

/// Returns the folder that the tree went into. An identical, intact installation is left alone. Throws Stop.
fs::path install(const Tree& tree, const Python& python);

}  // namespace cuext
