#include "probes/project/setup_run.hpp"

#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/project/view.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/helper.hpp"
#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

RequirementsPreset read_requirements_preset(const PresetTable& file) {
  RequirementsPreset preset;
  const PresetTable modules = file.table("modules");
  for (const std::string& name : modules.keys()) preset.modules[name] = modules.text(name);
  return preset;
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
    failure.missing = reply.answer.at("failure").at("missing");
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

void add_package_folders(Environment& env, const Strings& folders) {
  const auto prepend = [&](const char* name, const std::string& folder) {
    Strings list = split_path_list(env.contains(name) ? env[name].value_or("") : env_var(name));
    list.insert(list.begin(), folder);
    env[name] = join_path_list(list);
  };
  for (const std::string& folder : folders) {
    prepend("PYTHONPATH", folder);
    prepend("CMAKE_PREFIX_PATH", folder);
    prepend("PATH", bin_folder(folder));
  }
}

HelperCall call_for(const Stage& stage, const Python& python, const RecipeRequest& request) {
  View view = prepare_view(stage, python, request.env);
  view.env.insert(request.env.begin(), request.env.end());
  add_package_folders(view.env, request.package_folders);
  Strings cython_files = request.jit_scripts.empty() ? stage.names() : Strings{};
  std::erase_if(cython_files, [&](const fs::path& file) {
    return !has(Strings{".pyx", ".pxd"}, file.extension()) || !is_file(stage.project / file);
  });
  return {.python = python.executable,
          .script = "cuext_read_recipe",
          .request = {{"project", stage.original},
                      {"stage", stage.root},
                      {"staged_project", stage.project},
                      {"payload", payload_folder(stage)},
                      {"capability", request.capability},
                      {"seconds", request.limit.count()},
                      {"jit_scripts", request.jit_scripts},
                      {"script", request.script},
                      {"checkout", stage.checkout},
                      {"repairs", request.repairs},
                      {"cython_files", cython_files},
                      {"uses_backend", request.uses_backend},
                      {"build_system", read_build_system(stage.project)},
                      {"known_requirements", requirements_preset().modules},
                      {"arguments", request.arguments},
                      {"libraries", request.libraries},
                      {"view", view.request},
                      {"own_build", false}},
          .limit = request.limit + work_limit(),
          .env = view.env};
}

/// From a folder that is only linked, an #include of "../config.h" would lead the compiler to the user's own file.
void unlink_source_folders(const Stage& stage, const Json& extension) {
  Strings folders;
  for (const char* compiler : {"cxx", "nvcc"})
    append(folders, extension.at(compiler).at("include_dirs").get<Strings>());
  std::erase_if(folders, [](const fs::path& folder) { return folder.is_absolute(); });
  for (const std::string& folder : folders) stage.unlink_folder(folder);
  for (std::set<std::string> files, known; true; known = files) {
    files = included_files(stage.project, extension.at("sources"), folders);
    if (files == known) return;
    for (const fs::path file : files) stage.unlink_folder(file.parent_path());
  }
}

}  // namespace

const RequirementsPreset& requirements_preset() {
  static const RequirementsPreset preset = load_preset("requirements", read_requirements_preset);
  return preset;
}

fs::path payload_folder(const Stage& stage) { return stage.root.parent_path() / "payload"; }

std::variant<Json, RecipeFailure> run_setup(const Stage& stage, const Python& python, const RecipeRequest& request,
                                            bool own_build, const std::function<void()>& on_wait) {
  fs::remove_all(payload_folder(stage));  // of an earlier run
  HelperCall call = call_for(stage, python, request);
  call.request["own_build"] = own_build;
  if (own_build) call.limit = {};
  call.on_wait = on_wait;
  const HelperReply reply = call_helper(call);
  if (!reply.answer.contains("recipe")) return failure_of(reply, stage);
  Json answer = reply.answer;
  const bool has_others = has_other_changes(stage);
  if (has_others) answer["inputs"]["complete"] = false;
  if (has_others || !stage.written().empty()) {
    for (const Json& extension : answer.at("recipe").at("extensions")) unlink_source_folders(stage, extension);
  }
  return answer;
}

}  // namespace cuext
