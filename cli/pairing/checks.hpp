// Verdicts on single facts: each function names what would fail, or finds nothing.
#pragma once

#include "cli/pairing/pairing.hpp"

namespace cuext {

/// Why no extension could be loaded here: no Python, no torch, or a torch that does not import.
std::optional<Finding> check_runtime(const Machine& machine);
/// What a build needs besides a pairing: a CUDA torch, Python.h, CMake and Ninja.
Findings check_build_tools(const Machine& machine);
/// The driver against torch, and the GPUs against the archs.
Findings check_gpus(const Machine& machine, const std::optional<Pairing>& pairing);

std::optional<Finding> check_toolkit(const Machine& machine, const Toolkit& toolkit);
std::optional<Finding> check_compiler(const Machine& machine, const Toolkit& toolkit, const HostCompiler& compiler);
/// Adds the command that installs the nvcc that torch needs, where there is one.
Finding with_toolkit_command(const Finding& finding, const Machine& machine);

/// 0.0.0 without a working torch.
Version torch_version(const Machine& machine);
Version torch_cuda(const Machine& machine);

}  // namespace cuext
