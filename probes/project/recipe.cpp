#include "probes/project/recipe.hpp"

#include "probes/binary/receipt.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/edits.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/helper.hpp"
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

/// The innermost line of the project's in the stack that faulthandler printed when setup.py was stopped.
std::string hanging_place(const std::string& output, const Stage& stage) {
  const std::optional<std::string> frame = after(output, fmt::format("File \"{}/", stage.project));
  if (!frame) return {};
  return fmt::format("{}:{}", frame->substr(0, frame->find('"')), split(after(*frame, "line ").value_or("?"), " ")[0]);
}

RecipeFailure failure_of(const HelperReply& reply, const Stage& stage) {
  RecipeFailure failure;
  failure.output = replace_all(reply.outcome.output, stage.project.string(), stage.original.string());
  if (reply.answer.contains("failure")) {
    failure.message = reply.answer.at("failure").at("message");
    failure.place = reply.answer.at("failure").at("place");
  } else if (reply.answer.contains("unsupported")) {
    failure.kind = RecipeFailure::Kind::kUnsupported;
    failure.message = reply.answer.at("unsupported");
  } else if (const size_t dump = reply.outcome.output.rfind(")!\nThread 0x");  // faulthandler's "Timeout (0:01:00)!"
             dump != std::string::npos || reply.outcome.timed_out) {
    failure.kind = RecipeFailure::Kind::kTimedOut;
    if (dump != std::string::npos) failure.place = hanging_place(reply.outcome.output.substr(dump), stage);
  } else {
    failure.message = reply.outcome.problem();
  }
  return failure;
}

fs::path payload_folder(const Stage& stage) { return stage.root.parent_path() / "payload"; }

HelperCall call_for(const Stage& stage, const Python& python, const RecipeRequest& request) {
  return {.python = python.executable,
          .script = "cuext_read_recipe",
          .request = {{"project", stage.original},
                      {"stage", stage.root},
                      {"staged_project", stage.project},
                      {"payload", payload_folder(stage)},
                      {"capability", request.capability},
                      {"seconds", request.limit.count()},
                      {"jit_scripts", request.jit_scripts},
                      {"own_build", false}},
          .limit = request.limit + work_limit(),
          .env = request.env};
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
  const HelperReply reply = call_helper(call_for(stage, python, request));
  if (!reply.answer.contains("recipe")) return failure_of(reply, stage);

  Remembered entry;
  entry.inputs = reply.answer.at("inputs");
  entry.recipe = recipe_of(reply.answer.at("recipe"), entry.inputs, stage);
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
  HelperCall call = call_for(stage, python, request);
  call.request["own_build"] = true;
  call.limit = {};
  call.on_wait = on_wait;
  const HelperReply reply = call_helper(call);
  if (!reply.answer.contains("recipe")) return failure_of(reply, stage);
  return recipe_of(reply.answer.at("recipe"), reply.answer.at("inputs"), stage);
}

}  // namespace cuext
