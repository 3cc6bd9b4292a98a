// What a compiler that did not come with this Python needs, to make modules that this Python can load.
#pragma once

#include "probes/toolchain/machine.hpp"

namespace cuext {

/// Debian's pyconfig.h includes a file from /usr/include, where a compiler with its own sysroot does not look.
Strings host_compile_flags(const Machine& machine, const HostCompiler& compiler);

/// For the end of the link line. Where the compiler's libstdc++ is newer than the one that Python loads, the module
/// links Python's, and carries its own copy of the few functions that Python's lacks.
Strings host_link_flags(const Machine& machine, const HostCompiler& compiler);

/// The folders of CUDA's headers, with those of torch's wheels where the toolkit lacks what torch includes.
Strings cuda_include_dirs(const Machine& machine, const Toolkit& toolkit);
Strings cuda_library_dirs(const Machine& machine, const Toolkit& toolkit);

}  // namespace cuext
