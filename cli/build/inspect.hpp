// doctor's look at a project, which compiles nothing.
#pragma once

#include "cli/build/request.hpp"
#include "cli/targets/target.hpp"

namespace cuext {

struct DeclaredModule {
  std::string name;
  fs::path folder;
  size_t sources = 0;  // 0 if the project compiles by its own means
};

struct Inspection {
  Findings findings;
  std::vector<DeclaredModule> modules;
  std::vector<fs::path> jit_scripts;  // which are not run
  std::vector<fs::path> pip_folders;  // that pip would be given
  Findings pip_obstacles;             // the errors, and what cuext repairs and pip does not
};

/// Takes a folder with a setup.py, or any other with Python files: a repository's root, or a JIT extension.
/// `projects` are those in it, with their arguments. Throws BadInput if its setup.py has nothing to do with extensions.
Inspection inspect_project(const Target& target, const std::vector<Target>& projects, const BuildRequest& request,
                           const Machine& machine, const std::optional<Pairing>& pairing);

}  // namespace cuext
