// One run of a compiler on one source, arranged so that odd characters in paths and macros stay text.
#pragma once

#include "cli/builder/jobs.hpp"
#include "cli/builder/narrow.hpp"

namespace cuext {

/// A compiler or linker failed. Paths in `output` are relative to the project.
struct ToolFailure {
  std::string command;
  std::string output;
};
CUEXT_JSON(ToolFailure, command, output)

/// Runs a compiler or linker in `project`, with its temporary files in `scratch`. Throws ToolFailure.
void run_tool(const Strings& argv, const fs::path& project, const fs::path& scratch);

struct Invocation {
  fs::path object;
  Strings files;  // that the compiler read: relative to the project, or absolute
};

/// Works in `folder`, which must have a plain path. Throws ToolFailure.
Invocation invoke_compiler(const CompileJob& job, const NarrowHeaders& narrow, const fs::path& folder);

}  // namespace cuext
