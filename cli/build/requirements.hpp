// Build requirements that the environment lacks. They go into a folder of cuext's, which only the project's build sees.
#pragma once

#include <functional>
#include <variant>

#include "cli/findings/finding.hpp"
#include "probes/machine/python.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

struct Project;

/// Calls `run`, and again whenever it has lacked requirements that `project.request` could then be given. Throws Stop
/// for those that it needs and can't have.
std::variant<Recipe, RecipeFailure> with_requirements(Project& project, const Python& python,
                                                      const std::function<std::variant<Recipe, RecipeFailure>()>& run);

/// Names them, and says how to get them.
Finding missing_requirements(const Project& project, const Strings& requirements, const Python& python);

}  // namespace cuext
