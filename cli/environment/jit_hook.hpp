// Sending torch's load() to cuext's builder in every program of an environment, as `cuext run` does for one.
#pragma once

#include "probes/machine/python.hpp"

namespace cuext {

/// `flags` are those of `cuext env` that repeat the user's choices.
void install_jit_hook(const Python& python, const Strings& flags);

}  // namespace cuext
