// The build that replaces a faulty copy.
#pragma once

#include "cli/pairing/arch_request.hpp"
#include "cli/verify/checked_module.hpp"
#include "probes/machine/machine.hpp"

namespace cuext {

struct Rebuild {
  std::string source;
  fs::path interpreter;                           // the one that was checked, whichever the source's cuext.toml names
  std::optional<fs::path> out{};                  // else it is installed
  std::optional<ArchRequest> archs{};             // if the default won't do
  std::map<std::string, std::string> switches{};  // the variables that it was built with, and that are unset now
  BuildArguments arguments{};
  bool full_headers = false;  // these three are as it was built
  bool no_repair = false;
  bool line_info = false;

  bool operator==(const Rebuild&) const = default;
};

/// What `cuext build` takes to build it again: a folder, a URL, or a release on an index. Empty if that is not known.
std::string source_to_rebuild(const CheckedModule& module);

/// `module` has such a source. `archs` are those that the user asks for.
Rebuild plan_rebuild(const CheckedModule& module, const std::optional<ArchRequest>& archs, const Machine& machine);

bool is_cured_by_rebuilding(const Finding& finding);

}  // namespace cuext
