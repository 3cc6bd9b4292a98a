// An editable install: the modules lie beside the sources, and the environment only points there.
#pragma once

#include "cli/build/tree.hpp"
#include "probes/machine/python.hpp"

namespace cuext {

/// The project that the distribution of that name is an editable install of, by whichever tool; empty if it is none.
fs::path editable_source(const std::string& name, const Python& python);

/// Installs the metadata and the scripts of `tree`, which has been built in place, and the way to its project.
/// Throws Stop.
void install_editable(const Tree& tree, const Python& python);

}  // namespace cuext
