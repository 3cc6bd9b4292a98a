// The build that replaces a faulty copy: as a command to suggest, and as options for --fix.
#pragma once

#include "cli/commands/options.hpp"
#include "cli/verify/subject.hpp"

namespace cuext {

struct Rebuild {
  std::string source;
  std::optional<fs::path> out;  // else it is installed
  std::string archs;            // for --arch, if the default won't do

  Strings command(const Options& asked, const Python& python) const;
  Options options(Options asked) const;
  bool operator==(const Rebuild&) const = default;
};

/// Those of --arch or cuext.toml. TORCH_CUDA_ARCH_LIST says what is built, not which GPUs there are.
std::optional<Setting> named_archs(const Options& options);

/// `subject` has a target.
Rebuild plan_rebuild(const Subject& subject, const Options& options);
bool is_cured_by_rebuilding(const Finding& finding);

}  // namespace cuext
