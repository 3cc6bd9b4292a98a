#include "probes/project/setup_run.hpp"

#include "probes/support/helper.hpp"

namespace cuext {
namespace {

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

}  // namespace

fs::path payload_folder(const Stage& stage) { return stage.root.parent_path() / "payload"; }

std::variant<Json, RecipeFailure> run_setup(const Stage& stage, const Python& python, const RecipeRequest& request,
                                            bool own_build, const std::function<void()>& on_wait) {
  HelperCall call = call_for(stage, python, request);
  call.request["own_build"] = own_build;
  if (own_build) call.limit = {};
  call.on_wait = on_wait;
  const HelperReply reply = call_helper(call);
  if (!reply.answer.contains("recipe")) return failure_of(reply, stage);
  return reply.answer;
}

}  // namespace cuext
