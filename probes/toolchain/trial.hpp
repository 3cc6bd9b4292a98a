// The trial compile that proves a toolkit and a host compiler work together.
#pragma once

#include "probes/toolchain/compilers.hpp"
#include "probes/toolchain/toolkits.hpp"

namespace cuext {

struct Trial {
  bool passed = false;
  std::string output;  // of the step that failed
};

/// Compiles a kernel beside the standard headers that bad pairings trip on, and links it as a module is linked.
/// A pass is remembered for as long as the tools and flags stay the same; a failure is always tried again.
Trial try_pairing(const Toolkit& toolkit, const HostCompiler& compiler, const Strings& nvcc_flags);

/// `path` if it is_plain(); else a way to it through a new link in `links`. nvcc hands its arguments to a shell,
/// and splits them at commas. A program keeps its name, which nvcc and compiler drivers go by.
fs::path plain_alias(const fs::path& path, const fs::path& links);

}  // namespace cuext
