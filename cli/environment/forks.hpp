// Which of the repositories that provide one import a project means.
#pragma once

#include "cli/environment/declarations.hpp"
#include "probes/project/known_packages.hpp"

namespace cuext {

/// The one that the repository links to, if it does; else all that the table has.
std::vector<KnownSource> candidate_sources(const std::string& module, const fs::path& root,
                                           const Instructions& instructions, const Declarations& declarations);

/// Fetches the candidates, and returns the first that fits the calls in `files`. Throws Stop if none does, or if
/// several do that compute different things.
KnownSource choose_fork(const std::vector<KnownSource>& candidates, const fs::path& root, const Strings& files,
                        const Pip& pip);

}  // namespace cuext
