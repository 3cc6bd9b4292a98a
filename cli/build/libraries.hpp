// Giving a build the well-known system libraries that it lacks: those in cuext's folder, and new ones if it may fetch.
#pragma once

#include "cli/build/project.hpp"
#include "cli/toolchain/libraries.hpp"

namespace cuext {

/// A project's build code has failed for want of a library that has not been fetched.
struct LacksLibrary : Stop {
  LacksLibrary(const Finding& failure, const LackedLibrary& lacked)
      : Stop(with_library_fix(failure, lacked)), library(lacked.library) {}
  const SystemLibrary* library;
};

/// Repeats `step` for as long as it throws LacksLibrary and the request allows that library to be fetched.
void fetching_libraries(const BuildContext& context, const std::function<void()>& step);

/// Runs the project's build code again for as long as it fails for want of a fetched library, with variables that lead
/// to it. The next build of that project starts with them. Throws LacksLibrary, with the finding that `explain` makes.
std::variant<Recipe, RecipeFailure> with_fetched_libraries(
    Project& project, const std::function<std::variant<Recipe, RecipeFailure>()>& run,
    const std::function<Finding(const RecipeFailure&)>& explain);

/// Adds the fetched libraries that the module lacks to its jobs. Returns those that it is known to lack still.
LackedLibraries use_fetched_libraries(ModulePlan& plan);

/// The error for one of those.
Finding lacked_library_finding(const std::string& module, const LackedLibrary& lacked);

/// As build_modules(). It supplies the libraries that are known to be lacking first, and others once a compile fails.
std::vector<BuiltModule> build_with_libraries(std::vector<ModulePlan>& plans, const BuildContext& context, int jobs,
                                              const std::function<void()>& nearly_done);

/// Throws Stop if a module for a wheel would load only with a library from cuext's folder.
void refuse_fetched_libraries(const std::string& name, const BuiltModule& module);

}  // namespace cuext
