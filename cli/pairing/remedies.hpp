// Turning a finding's general fix into a command for this machine.
#pragma once

#include "cli/pairing/tools.hpp"

namespace cuext {

bool can_be_root(const Host& host);
Strings as_root(const Host& host, Strings command);

/// With pip, or with uv where the environment has no pip.
Strings pip_install(const Python& python, const Strings& arguments);
Strings toolchain_install_command(const Machine& machine, const Strings& more);

/// For CUDA 11.0 to 11.3 too, in place of which cuext fetches a later CUDA 11.
bool can_fetch_cuda(const Version& release);
/// True if NVIDIA's wheels of that release hold an nvcc.
bool has_nvcc_wheel(const Version& release);

/// What is known of the toolkit for `release` before it is fetched.
Toolkit expected_toolkit(const Version& release);

/// Those of `majors`, in order, with which a gcc could suit `toolkit`.
std::vector<int> suitable_gccs(const Machine& machine, const Toolkit& toolkit, std::vector<int> majors);

/// True for a failed trial that no other compiler would cure.
bool blames_the_toolkit(const Finding& finding);

/// Each adds the command that installs what is lacking, where there is one.
Finding with_toolkit_command(const Finding& finding, const Machine& machine);
Finding with_compiler_command(const Finding& finding, const Machine& machine, const Toolkit& toolkit);
Finding with_python_headers_command(const Finding& finding, const Machine& machine);

}  // namespace cuext
