// The results of nvcc's steps for one arch, so that adding an arch or going on after a kill does not repeat them.
#pragma once

#include <set>

#include "probes/platform/process.hpp"

namespace cuext {

class CachedStep {
 public:
  /// `files` are the temporary files that `command` names. Those that exist by now are what it reads. It runs in
  /// `project`, and `tools` is a hash of the compilers.
  CachedStep(std::string command, const std::set<std::string>& files, const fs::path& project,
             const std::string& tools);

  /// Writes the step's files, and returns how it ended. Nothing if the cache does not have them.
  std::optional<Outcome> restore() const;
  void store(const Outcome& outcome) const;

 private:
  std::string key_;
  std::vector<fs::path> outputs_;  // in the command's order
};

}  // namespace cuext
