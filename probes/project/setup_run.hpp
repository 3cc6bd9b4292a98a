// One run of a project's setup.py or JIT scripts, in the stage.
#pragma once

#include "probes/project/recipe.hpp"

namespace cuext {

/// presets/requirements.toml.
struct RequirementsPreset {
  std::map<std::string, std::string> modules;
};
const RequirementsPreset& requirements_preset();

/// Where the run lays out the rest of the wheel.
fs::path payload_folder(const Stage& stage);

/// Returns the answer of cuext_read_recipe.py. With `own_build`, setup.py compiles too, and has no time limit.
std::variant<Json, RecipeFailure> run_setup(const Stage& stage, const Python& python, const RecipeRequest& request,
                                            bool own_build = false, const std::function<void()>& on_wait = {});

}  // namespace cuext
