// Everything that cuext knows about this machine, as one value.
#pragma once

#include "probes/support/cuda_driver.hpp"
#include "probes/toolchain/compilers.hpp"
#include "probes/toolchain/python.hpp"
#include "probes/toolchain/toolkits.hpp"

namespace cuext {

/// The hidden command with which cuext asks the driver in a child process.
constexpr const char* kDriverCommand = "internal-driver";

struct BuildTool {
  fs::path path;  // empty if no working one was found
  Version version;
};

struct ToolRequest {
  std::optional<Setting> python;
  std::optional<Setting> nvcc;
  std::optional<Setting> host_compiler;
};

struct Machine {
  Python python;
  std::optional<Torch> torch;  // nothing if it is not installed
  bool has_python_headers = false;
  Driver driver;
  std::vector<Toolkit> toolkits;
  std::vector<HostCompiler> compilers;
  Strings inherited_nvcc_flags;
  BuildTool cmake;
  BuildTool ninja;
};

/// Python, torch and the driver: all that running an extension needs.
Machine probe_runtime(const ToolRequest& request);
/// Those, and all that building one needs.
Machine probe_machine(const ToolRequest& request);

}  // namespace cuext
