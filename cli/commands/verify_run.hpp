// Verifying, and rebuilding what fails, for `verify` and `setup`.
#pragma once

#include "cli/commands/build_run.hpp"

namespace cuext {

struct VerifyRun {
  Settings flags;
  RepositorySettings settings;
  std::optional<fs::path> from;
  /// Which builds to do. With none, nothing is built.
  std::function<bool(const Rebuild&)> fixes{};
  bool fetch_toolchain = false;

  /// Adds the findings, the modules and the calls to `report`. Throws Stop.
  VerifyResult run(const Scope& scope, Report& report) const;

 private:
  Strings command_for(const Rebuild& rebuild) const;
  /// Returns the errors.
  Findings rebuild(const Rebuild& each) const;
};

}  // namespace cuext
