// What a flag or a cuext.toml can set. The first to set a value wins.
#pragma once

#include "cli/build/request.hpp"
#include "cli/matrix/cell.hpp"
#include "probes/machine/saved.hpp"
#include "probes/project/build_arguments.hpp"

namespace cuext {

struct Settings {
  std::optional<Setting> python;
  std::optional<Setting> nvcc;
  std::optional<Setting> host_compiler;
  std::optional<Setting> launcher;
  std::optional<ArchRequest> archs;
  std::optional<int> jobs;
  std::optional<int> setup_timeout;  // seconds
  std::optional<bool> strict;
  Cells matrix;
  BuildArguments arguments;

  /// Wherever each value came from.
  bool has_same_values(const Settings& other) const;
};

/// The flags on how to compile, which no cuext.toml has.
struct ChoiceFlags {
  bool full_headers = false;
  bool no_repair = false;
  bool line_info = false;
};

/// The interpreter of `python -m cuext`. The first call takes it out of the environment, as it is not meant for a cuext
/// that this one starts, so make that call before the first thread.
const std::optional<Setting>& own_python();

// These throw BadInput for a file, a folder, a launcher or a size that is none.

SavedFacts load_facts(const fs::path& file);

/// `facts` is a file of saved facts, whose driver and GPUs stand in for this machine's.
ToolRequest tool_request(const Settings& settings, const std::optional<fs::path>& facts = std::nullopt);

/// For the commands that need no Python: that in `folder`, or else in LIBTORCH if Python has no torch.
std::optional<Torch> find_libtorch(const std::optional<fs::path>& folder, const Settings& settings);

BuildRequest build_request(const Settings& settings, const ChoiceFlags& choices);

/// For a command that only checks, and so does without a launcher that is missing.
BuildRequest checking_request(const Settings& settings);

/// `named`, else CUEXT_CACHE_SIZE, else the default.
std::uintmax_t cache_limit(const std::optional<Setting>& named = std::nullopt);

}  // namespace cuext
