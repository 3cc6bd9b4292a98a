// Which well-known libraries a compile or a link lacks, and the flags that give it the fetched ones.
#pragma once

#include "cli/compile/jobs.hpp"
#include "cli/toolchain/libraries.hpp"

namespace cuext {

enum class IncludeKinds { kCertain, kAlsoConditional };

/// Those whose headers the source or its own headers include, and the compiler would not find. Compiles nothing.
LackedLibraries lacked_headers(const CompileJob& job, IncludeKinds kinds = IncludeKinds::kCertain);

/// Those that `flags` name, and that the linker would find nowhere or only in cuext's folder.
LackedLibraries lacked_link_libraries(const fs::path& linker, const Strings& flags, const fs::path& project);

/// Has the compiler search the library's headers after all others. False if it does so already.
bool add_fetched_headers(Strings& flags, bool is_cuda, const Fetched& library);

/// Replaces each -l of a library that is lacked and fetched by its file, so that no other library is taken from that
/// folder. The module finds every fetched file that the flags name through its RPATH.
void link_fetched_libraries(const fs::path& linker, Strings& flags, const fs::path& project);

}  // namespace cuext
