// How the sources of an external build would be compiled, closely enough to preprocess them.
#pragma once

#include <set>

#include "cli/build/request.hpp"
#include "cli/compile/jobs.hpp"

namespace cuext {

/// A job for each source among `files`, with every folder in which one of their includes is found.
std::vector<CompileJob> guessed_compiles(const Stage& stage, const std::set<std::string>& files,
                                         const BuildContext& context);

}  // namespace cuext
