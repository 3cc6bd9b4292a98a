// Spending less on a source that only registers bindings, by presets/bindings.toml.
#pragma once

#include "cli/compile/jobs.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {

struct BindingsPreset {
  Strings marks;
  Strings unless_names;
  Strings unless_flags;
  std::map<std::string, std::string> replacements;
};
const BindingsPreset& bindings_preset();

/// The job with less optimisation and debug information; nothing if it is nvcc's, or the source may compute.
std::optional<CompileJob> as_bindings_job(CompileJob job, const SourceNames& names);

}  // namespace cuext
