// Learning what a project's C++ binds, from the compiler: the sources that hold bindings are compiled as `build`
// would, linked without the rest, and loaded. Macros, templates and lambdas thus mean exactly what they do in a build.
#pragma once

#include "cli/builder/schedule.hpp"
#include "cli/project/source_repairs.hpp"
#include "cli/steps/outcome_check.hpp"
#include "cli/steps/project.hpp"
#include "cli/steps/survey.hpp"
#include "cli/verify/subject.hpp"
#include "probes/binary/loader.hpp"

namespace cuext {

/// Reads each recipe and looks for compilers only when asked, and once.
class SourceReader {
 public:
  explicit SourceReader(Options options) : options_(std::move(options)) {
    options_.archs.reset();  // no signature depends on them, and nvcc need not know the GPU that is asked about
    options_.from.reset();
  }

  /// Throws Stop if setup.py fails.
  const Recipe& recipe(const Target& target) { return project(target).recipe; }

  OutcomeCheck& outcome_check();

  /// Fills in the `sources` of each. A failure becomes their problem.
  void read(const std::vector<Subject*>& subjects, Loader& loader);

 private:
  struct Planned {
    Subject* subject;
    Order order;
  };

  const Machine& machine();
  Project& project(const Target& target);
  std::optional<Planned> plan(Subject& subject);
  void build_and_load(const std::vector<Planned>& planned, Loader& loader);

  Options options_;
  std::optional<Survey> survey_;
  Verdict verdict_;
  Projects projects_;
  std::optional<OutcomeCheck> outcome_check_;
  std::map<const Project*, SourceRepairs> repairs_;
};

}  // namespace cuext
