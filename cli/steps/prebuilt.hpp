// `build --prebuilt`.
#pragma once

#include <list>

#include "cli/options/options.hpp"
#include "cli/report/report.hpp"
#include "cli/wheel/tree.hpp"
#include "probes/support/cache.hpp"

namespace cuext {

/// The wheels that stand in for builds, unpacked and checked.
class PrebuiltWheels {
 public:
  /// Takes the targets that have a wheel out of `targets`. It looks for no compiler, and delivers nothing yet.
  PrebuiltWheels(std::vector<Target>& targets, Options& options, Report& report);

  void deliver_all();

 private:
  struct Taken {
    explicit Taken(Target wanted) : target(std::move(wanted)) {}

    Target target;
    TempFolder scratch = make_scratch();
    Tree tree;
    Strings switches;
  };

  Options& options_;
  Report& report_;
  Machine machine_;
  std::list<Taken> taken_;
};

}  // namespace cuext
