// A target, staged and described: the first step of every command that needs its build code.
#pragma once

#include <list>

#include "cli/build/backends/backend.hpp"
#include "cli/targets/target.hpp"
#include "probes/project/kept_copy.hpp"
#include "probes/storage/cache.hpp"

namespace cuext {

/// What setup.py is shown: the tools and archs of `pairing`, or any toolkit if there is none.
RecipeRequest request_for(const BuildRequest& build, const Machine& machine, const std::optional<Pairing>& pairing);
RecipeRequest request_without_pairing(const BuildRequest& build, const Machine& machine, const Archs& archs,
                                      const fs::path& toolkit);

/// For a project that declares no extension unless it is asked to.
struct NeedsSwitch : BadInput {
  using BadInput::BadInput;
};

struct Project {
  /// setup.py is shown `pairing`'s tools and archs. Throws Stop if it fails, and BadInput if it declares no extension
  /// although the user named its very folder.
  Project(const Target& named, const BuildRequest& build, const Machine& machine,
          const std::optional<Pairing>& pairing);
  /// Throws Stop if setup.py fails.
  Project(const Target& named, const Python& python, RecipeRequest asked);
  /// For one call of the JIT, which has said what it wants. Only the files that this needs are copied.
  Project(const Target& caller, const Extension& extension);

  /// The user's file that declares its extensions.
  fs::path script() const { return target.folder / target.script(); }

  /// For a project that declares no extension: the error that names the arguments or variables which might make it.
  std::optional<Finding> name_opt_ins() const;

  /// Warnings for what its build code has had to do without, or has been helped to.
  Findings workarounds(const Python& python) const;

  /// Throws Stop if its build code has tried to start a program that the view can't hold.
  void check_refused_programs() const;

  /// Repairs the staged sources, whatever the backend. A second call does nothing.
  void repair(const Machine& machine, const Pairing& pairing);

  Target target;
  TempFolder scratch = make_scratch();
  KeptCopy kept{scratch.path()};
  Stage stage;
  RecipeRequest request;
  Recipe recipe;
  const Backend* backend = nullptr;
  SourceRepairs repairs;

 private:
  bool is_repaired_ = false;
};

using Projects = std::list<Project>;

struct ReadProjects {
  Projects projects;
  Failures failures;
};

/// Reads several at a time. Throws as Project does, unless the request is to keep going.
ReadProjects read_projects(const std::vector<Target>& targets, const BuildContext& context);

}  // namespace cuext
