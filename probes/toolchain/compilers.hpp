// The C++ compilers that nvcc could run.
#pragma once

#include "probes/support/text.hpp"
#include "probes/support/version.hpp"
#include "probes/toolchain/origin.hpp"

namespace cuext {

struct HostCompiler {
  fs::path path{};
  Origin origin{};
  std::string family{};  // "gcc" or "clang"
  Version version{};
  std::string identity{};  // changes when the compiler does
  std::string problem{};   // why it does not run

  /// "gcc 12.2.0".
  std::string title() const { return family + " " + version.str(); }
};

/// Only the named compiler; else those of the environment, the default g++, and the others in `folders`.
std::vector<HostCompiler> probe_compilers(const std::optional<Setting>& named, const std::vector<fs::path>& folders);

/// Removes nvcc's choice of host compiler from `flags`, and returns it.
std::optional<std::string> take_ccbin(Strings& flags);

}  // namespace cuext
