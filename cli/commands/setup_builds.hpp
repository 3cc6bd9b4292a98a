// The builds of `setup`, and the checks of what they and the installers have put in place.
#pragma once

#include "cli/commands/build_run.hpp"
#include "cli/environment/provision.hpp"

namespace cuext {

struct SetupBuilds {
  fs::path root;
  BuildFlags flags;  // with the environment's Python
  std::optional<std::string> prebuilt;
  Report& report;

  /// All on one pool of jobs.
  Failures build(const std::vector<const SourcePackage*>& packages) const;

  /// Sets the modules of the report. A published wheel that fails is replaced by a build of its sources.
  Findings verify(const Provisioned& done, const Repository& repository) const;

  /// The part of the lock on tools and modules.
  std::string lock(const Provisioned& done) const;

 private:
  Failures run(const std::vector<Target>& targets, const Destination& destination) const;
  void add_new(const Findings& findings) const;
};

}  // namespace cuext
