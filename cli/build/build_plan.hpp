// From described projects to modules that have compiled, linked and imported.
#pragma once

#include "cli/build/lock.hpp"
#include "cli/build/patch.hpp"
#include "cli/build/project.hpp"
#include "cli/build/tree.hpp"

namespace cuext {

struct BuildResult {
  const Project* project;
  std::vector<BuiltModule> modules;
  Tree tree;
  fs::path environment;  // the prefix of the Python that it was built for
};

class BuildPlan {
 public:
  /// Repairs and plans, and compiles nothing yet. What `context` refers to must outlive this. Throws Stop.
  BuildPlan(Projects projects, const BuildContext& context, Findings& findings);

  const Projects& projects() const { return projects_; }
  /// The projects that it has left out, if the request is to keep going.
  const Failures& failures() const { return failures_; }
  /// Those that cuext compiles itself.
  const std::vector<ModulePlan>& modules() const { return modules_; }

  void add_repairs_to(Patch& patch, Findings& findings) const;

  /// What cuext.lock would hold for this build.
  Lock lock() const;

  /// Throws Stop.
  std::vector<BuildResult> run(Findings& findings);

 private:
  struct Planned {
    Project* project;
    size_t first;  // of `modules_`
    size_t count;
  };

  std::span<const ModulePlan> modules_of(const Planned& planned) const {
    return std::span(modules_).subspan(planned.first, planned.count);
  }
  /// False if the step has failed and the other projects are to go on.
  bool attempt(const Project& project, const std::function<void()>& step);
  std::vector<BuiltModule> compile_all(const std::function<void()>& nearly_done);
  /// The stage holds no copy of those, so they can change between the plan and the compile. True if one has.
  bool update_outside_files(const std::vector<BuiltModule>& built);

  Projects projects_;
  BuildContext context_;
  std::vector<Planned> planned_;
  std::vector<ModulePlan> modules_;
  Failures failures_;
};

/// Notes the variables and the packages' files that went into a result which is delivered, for `verify`.
void keep_switches_of(const BuildResult& result);

}  // namespace cuext
