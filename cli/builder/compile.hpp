// The compiler launcher: the object cache, narrow headers, and the way back to the full ones.
#pragma once

#include "cli/builder/jobs.hpp"

namespace cuext {

/// An earlier result, if every file that it read is as it was. Project files are compared by content.
std::optional<Compiled> find_compiled(const CompileJob& job);

/// Compiles in `folder`, and stores the result. Throws ToolFailure.
Compiled compile(const CompileJob& job, const fs::path& folder);

}  // namespace cuext
