#include "probes/project/recipe.hpp"

#include "probes/binary/receipt.hpp"
#include "probes/project/setup_run.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/edits.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

/// What cuext_watch.py saw.
struct RecipeInputs {
  bool complete = false;  // false if setup.py ran a program, whose inputs can't be seen
  Strings files;
  Strings outside;
  Strings scripts;
  Strings variables;
};
CUEXT_JSON(RecipeInputs, complete, files, outside, scripts, variables)

struct Remembered {
  Recipe recipe;
  RecipeInputs inputs;
  std::string state;  // of those inputs when the recipe was read
};
CUEXT_JSON(Remembered, recipe, inputs, state)

std::string recipe_key(const Stage& stage, const Python& python, const RecipeRequest& request) {
  Key key;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("python/")) key.add(file.name, file.content);
  }
  key.add("torch", torch_identity(python)).add("capability", std::to_string(request.capability));
  for (const auto& [name, value] : request.env) {
    if (name != "PATH") key.add(name, value.value_or(""));
  }
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      // Installing the result must not make its own recipe stale.
      if (entry.extension() == ".dist-info" && !is_file(entry / kReceiptName)) key.add("package", entry.string());
    }
  }
  return key.add("folder", stage.project.filename().string())
      .add("listing", stage.names())
      .add("scripts", request.jit_scripts)
      .hex();
}

std::string state_of(const Remembered& entry, const Stage& stage, const RecipeRequest& request) {
  Key key;
  for (const std::string& file : entry.inputs.files) key.add(file, sha256_file(stage.project / file));
  for (const std::string& file : entry.inputs.outside) key.add(file, file_stamp(file));
  for (const std::string& name : entry.inputs.variables) {
    const std::optional<std::string> value = request.env.contains(name) ? request.env.at(name) : env_var_if_set(name);
    key.add(name, value ? "=" + *value : "");
  }
  // A second checkout shares the recipe, unless the recipe spells out where the project is.
  const std::string quoted = to_text(stage.original.string());
  const bool located = contains(to_text(entry.recipe.extensions), quoted.substr(1, quoted.size() - 2));
  return key.add("project", located ? stage.original.string() : "").hex();
}

std::optional<Recipe> recall_recipe(const std::string& key, const Stage& stage, const RecipeRequest& request) {
  for (const Json& json : recall("recipes", key)) {
    const std::optional<Remembered> entry = read_as<Remembered>(json);
    if (!entry || entry->state != state_of(*entry, stage, request)) continue;
    const FileHashes& payload = entry->recipe.payload;
    if (std::all_of(payload.begin(), payload.end(), [](const auto& file) { return find_blob(file.second); })) {
      return entry->recipe;
    }
  }
  return std::nullopt;
}

Recipe recipe_of(const Json& answer, const RecipeInputs& inputs, const Stage& stage) {
  Recipe recipe;
  answer.at("name").get_to(recipe.name);
  answer.at("stem").get_to(recipe.stem);
  answer.at("extensions").get_to(recipe.extensions);
  answer.at("has_own_build").get_to(recipe.has_own_build);
  recipe.scripts = inputs.scripts;
  recipe.read = inputs.files;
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
  const std::string key = recipe_key(stage, python, request);
  const std::unique_ptr<FileLock> lead = lead_or_wait("recipes", key);
  if (std::optional<Recipe> known = recall_recipe(key, stage, request)) return *known;
  if (request.on_run) request.on_run();
  const EditWatch watch;
  const std::variant<Json, RecipeFailure> outcome = run_setup(stage, python, request);
  if (const auto* failure = std::get_if<RecipeFailure>(&outcome)) return *failure;
  const Json& answer = std::get<Json>(outcome);

  Remembered entry;
  entry.inputs = answer.at("inputs");
  entry.recipe = recipe_of(answer.at("recipe"), entry.inputs, stage);
  entry.recipe.written = stage.written();
  entry.state = state_of(entry, stage, request);
  // What the stage only links to can change under setup.py, and the state is then not that of what it read.
  const auto was_edited = [&](const std::string& file) {
    return !is_within(real_path(stage.project / file), real_path(stage.root)) && watch.saw(stage.project / file);
  };
  const RecipeInputs& inputs = entry.inputs;
  if (const auto script = std::find_if(inputs.scripts.begin(), inputs.scripts.end(), was_edited);
      script != inputs.scripts.end()) {
    RecipeFailure failure;
    failure.message = *script + " changed during the build; build again";
    return failure;
  }
  // Generated files exist only in this stage, so their setup.py has to run each time.
  if (inputs.complete && entry.recipe.written.empty() &&
      std::none_of(inputs.files.begin(), inputs.files.end(), was_edited) &&
      std::none_of(inputs.outside.begin(), inputs.outside.end(), was_edited)) {
    remember_among("recipes", key, entry);
  }
  return entry.recipe;
}

std::variant<Recipe, RecipeFailure> run_own_build(const Stage& stage, const Python& python,
                                                  const RecipeRequest& request, const std::function<void()>& on_wait) {
  const std::variant<Json, RecipeFailure> outcome = run_setup(stage, python, request, true, on_wait);
  if (const auto* failure = std::get_if<RecipeFailure>(&outcome)) return *failure;
  const Json& answer = std::get<Json>(outcome);
  return recipe_of(answer.at("recipe"), answer.at("inputs"), stage);
}

}  // namespace cuext
