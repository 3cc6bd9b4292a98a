// Pruning the libraries' headers between the preprocessor and the compiler, by presets/pruning.toml.
#pragma once

#include "cli/compile/jobs.hpp"
#include "cli/compile/nvcc_steps.hpp"

namespace cuext {

struct PruningPreset {
  Strings folders;
  Strings files;
  Strings endings;
  Strings implicit_names;
  Strings attached_pragmas;
  Strings unless_flags;
};
const PruningPreset& pruning_preset();

/// Whether the job is C++ or CUDA, and cuext can come between its preprocessor and its compiler.
bool may_prune(const CompileJob& job);

/// Rewrites the files that the job's source was preprocessed to.
void prune_headers(const CompileJob& job, const std::vector<PreprocessedFile>& passes);

}  // namespace cuext
