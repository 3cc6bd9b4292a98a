#include "probes/project/recipe.hpp"

#include "probes/platform/edits.hpp"
#include "probes/project/recipe_cache.hpp"
#include "probes/project/setup_run.hpp"
#include "probes/storage/cache.hpp"

namespace cuext {
namespace {

Recipe recipe_of(const Json& answer, const SetupInputs& inputs, const Stage& stage) {
  Recipe recipe;
  answer.at("name").get_to(recipe.name);
  answer.at("stem").get_to(recipe.stem);
  answer.at("tag").get_to(recipe.tag);
  answer.at("extensions").get_to(recipe.extensions);
  answer.at("libraries").get_to(recipe.libraries);
  answer.at("catches_errors").get_to(recipe.catches_errors);
  answer.at("lacking").get_to(recipe.lacking);
  answer.at("helpers").get_to(recipe.helpers);
  answer.at("renewed").get_to(recipe.renewed);
  answer.at("opt_ins").get_to(recipe.opt_ins);
  recipe.scripts = inputs.scripts;
  recipe.read = inputs.files;
  recipe.settings = inputs.settings;
  recipe.switches = inputs.switches;
  const fs::path payload = payload_folder(stage);
  for (const std::string& file : is_folder(payload) ? list_files(payload) : Strings{}) {
    recipe.payload[file] = store_blob(payload / file);
    if (is_program(payload / file)) recipe.executables.push_back(file);
  }
  return recipe;
}

}  // namespace

std::variant<Recipe, RecipeFailure> read_recipe(const Stage& stage, const Python& python,
                                                const RecipeRequest& request) {
  const std::string key = recipe_key({stage, python, request});
  const std::unique_ptr<FileLock> lead = lead_or_wait("recipes", key);
  if (std::optional<Recipe> known = recall_recipe(key, {stage, python, request})) return *known;
  if (request.on_run) request.on_run();
  const EditWatch watch;
  const std::variant<Json, RecipeFailure> outcome = run_setup(stage, python, request);
  if (const auto* failure = std::get_if<RecipeFailure>(&outcome)) return *failure;
  const Json& answer = std::get<Json>(outcome);

  const SetupInputs inputs = answer.at("inputs");
  Recipe recipe = recipe_of(answer.at("recipe"), inputs, stage);
  recipe.written = stage.written();

  // What the stage only links to can change under setup.py, and its state is then not that of what was read.
  const auto was_edited = [&](const std::string& file) {
    return !is_within(real_path(stage.project / file), real_path(stage.root)) && watch.saw(stage.project / file);
  };
  if (const auto script = std::find_if(inputs.scripts.begin(), inputs.scripts.end(), was_edited);
      script != inputs.scripts.end()) {
    RecipeFailure failure;
    failure.message = *script + " changed during the build; build again";
    return failure;
  }
  // Generated files exist only in this stage, so their setup.py has to run each time.
  if (inputs.complete && recipe.written.empty() && std::none_of(inputs.files.begin(), inputs.files.end(), was_edited) &&
      std::none_of(inputs.outside.begin(), inputs.outside.end(), was_edited)) {
    remember_recipe(key, {stage, python, request}, recipe, inputs);
  }
  return recipe;
}

std::variant<Recipe, RecipeFailure> run_own_build(const Stage& stage, const Python& python,
                                                  const RecipeRequest& request, const std::function<void()>& on_wait) {
  const std::variant<Json, RecipeFailure> outcome = run_setup(stage, python, request, true, on_wait);
  if (const auto* failure = std::get_if<RecipeFailure>(&outcome)) return *failure;
  const Json& answer = std::get<Json>(outcome);
  return recipe_of(answer.at("recipe"), answer.at("inputs"), stage);
}

}  // namespace cuext
