// Recipes, found again by all that setup.py depended on.
#pragma once

#include "probes/project/recipe.hpp"

namespace cuext {

/// What cuext_watch.py saw.
struct SetupInputs {
  bool complete = false;  // false if setup.py ran a program, or went by something else that can't be seen
  Strings files;          // that it read in the stage
  Strings outside;        // and elsewhere
  Strings outside_written;
  Strings settings;
  Strings scripts;
  std::map<std::string, std::string> kinds;
  std::map<std::string, std::string> listings;
  Strings variables;
  Strings switches;
  Strings imports;               // the top-level modules that it looked for
  bool uses_folder_name = true;  // false only if it surely does not
};
CUEXT_JSON(SetupInputs, complete, files, outside, outside_written, settings, scripts, kinds, listings, variables,
           switches, imports, uses_folder_name)

struct SetupContext {
  const Stage& stage;
  const Python& python;
  const RecipeRequest& request;
};

/// Covers what counts for every setup.py, whether it looks or not.
std::string recipe_key(const SetupContext& context);
std::optional<Recipe> recall_recipe(const std::string& key, const SetupContext& context);
void remember_recipe(const std::string& key, const SetupContext& context, const Recipe& recipe,
                     const SetupInputs& inputs);

}  // namespace cuext
