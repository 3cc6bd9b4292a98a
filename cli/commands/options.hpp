// What the user asked for: flags first, then cuext.toml, then the environment.
#pragma once

#include "cli/commands/target.hpp"
#include "probes/toolchain/machine.hpp"

namespace cuext {

struct Options {
  Strings targets;
  ToolRequest tools;
  std::optional<Setting> archs;
  std::optional<int> jobs;
  std::optional<int> setup_timeout;  // seconds
  std::optional<fs::path> out;
  std::optional<fs::path> from;
  std::optional<fs::path> save;
  std::optional<fs::path> libtorch;
  std::optional<Version> cuda;  // these three are for `toolchain install`
  std::optional<int> gcc;
  std::string only;
  Strings command;    // for `run`
  std::string shell;  // for `env`
  bool deep = false;
  bool fetch_toolchain = false;
  bool install = false;
  bool full_headers = false;
  bool json = false;
  bool strict = false;
  bool verbose = false;
};

/// Resolves the targets, and fills what flags left open from their cuext.toml, then the current folder's.
/// `any_project` is as for resolve_target(). Throws BadInput.
std::vector<Target> load_targets(Options& options, bool any_project = false);

/// Fills what `options` leaves open from the text of the cuext.toml at `file`. Throws BadInput.
void apply_config(Options& options, std::string_view text, const fs::path& file);

}  // namespace cuext
