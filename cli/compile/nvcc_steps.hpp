// Running nvcc's steps side by side. nvcc parses a source once for the host and once for each arch, one after another,
// although they share only a name for the file's anonymous namespace. Given that name beforehand, none need wait.
#pragma once

#include "cli/compile/reproducible_paths.hpp"
#include "probes/platform/file_lock.hpp"
#include "probes/platform/process.hpp"

namespace cuext {

struct PreprocessedFile {
  fs::path path;
  bool is_for_device = false;
};

struct NvccStep {
  std::string command;              // for a shell, as nvcc would run it
  std::vector<size_t> after;        // the steps whose files it reads
  fs::path line_info{};             // the PTX that it writes, if that names files
  PreprocessedFile preprocessed{};  // what it writes, if it is the preprocessor
  bool is_for_one_arch = false;     // cicc or ptxas
};

struct NvccSteps {
  Environment env;
  std::vector<NvccStep> steps;
  fs::path module_id_file;
};

/// Reads what `nvcc --dryrun --keep --keep-dir FOLDER` printed. Each preprocessing step is made to list the files that
/// it reads in `depfiles`. Nothing if there is a step of an unknown kind.
std::optional<NvccSteps> parse_steps(std::string_view dryrun, const fs::path& folder, const fs::path& depfiles);

/// Called with the files that the source was preprocessed to, before any other step reads them.
using PreprocessedHook = std::function<void(const std::vector<PreprocessedFile>&)>;

struct StepSettings {
  std::string id;     // a hash that no other source of the module has
  std::string tools;  // a hash of the compilers
  PathMap paths;
  PreprocessedHook on_preprocessed;
};

struct StepsOutcome {
  Outcome outcome;
  int cached = 0;  // how many steps were not run, as the cache had their results
};

/// Does what the command `nvcc` would, in `folder`. One step at a time can always run; each further one takes `weight`
/// spare `slots`. Nothing if nvcc itself has to do it.
std::optional<StepsOutcome> run_in_steps(const Command& nvcc, const fs::path& folder, const StepSettings& settings,
                                         const Slots& slots, int weight);

}  // namespace cuext
