// One run of a compiler on one source, arranged so that odd characters in paths and macros stay text.
#pragma once

#include "cli/compile/gcc.hpp"
#include "cli/compile/jobs.hpp"
#include "cli/compile/narrow.hpp"

namespace cuext {

/// A compiler or linker failed. Paths in `output` are relative to the project.
struct ToolFailure {
  std::string command;
  std::string output;
};
CUEXT_JSON(ToolFailure, command, output)

/// Runs a compiler or linker in `project`, with its temporary files in `scratch`, and returns what it printed.
/// Throws ToolFailure.
std::string run_tool(const Strings& argv, const fs::path& project, const fs::path& scratch);

struct Invocation {
  fs::path object;
  Strings files;  // that the compiler read: relative to the project, or absolute
  std::string output;
  int cached_steps = 0;
};

/// Gets a function that reads the source as preprocess() gives it.
using InspectHook = std::function<void(const std::function<std::string()>&)>;

/// Which of the headers' text a compiler gets.
struct HeaderChoice {
  NarrowHeaders narrow;
  bool is_pruned = false;
  InspectHook inspect{};  // if set, it is called before pruning, and may throw

  bool is_narrow() const { return !narrow.stand_ins.empty(); }
};

/// Works in `folder`, which must have a plain path. `weight` is how many of `slots` one compiler process takes: the
/// caller holds that many, and spare ones let nvcc's steps run side by side. Throws ToolFailure.
Invocation invoke_compiler(const CompileJob& job, const HeaderChoice& headers, const fs::path& folder,
                           const Slots& slots, int weight);

/// Asks the compiler, since flags, variables and its own build all have a say. Folders are named as an Invocation's
/// files are. Throws ToolFailure.
gcc::SearchPath header_search_path(const CompileJob& job, const fs::path& folder);

/// The preprocessed text of the source; empty if it can't be preprocessed.
std::string preprocess(const CompileJob& job, const fs::path& folder, const NarrowHeaders& narrow = {});

}  // namespace cuext
