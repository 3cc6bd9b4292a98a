#include "cli/build/backends/recorded.hpp"

#include "cli/build/libraries.hpp"
#include "cli/build/lock_inputs.hpp"
#include "cli/build/plan.hpp"
#include "cli/build/project.hpp"
#include "cli/build/requirements.hpp"
#include "cli/build/target_gpu.hpp"
#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/submodules.hpp"
#include "probes/project/pyproject.hpp"

namespace cuext {
namespace {

Finding explain_failure(const RecipeFailure& failure, const Project& project) {
  const Target& target = project.target;
  const fs::path setup = project.script();
  if (failure.kind == RecipeFailure::Kind::kUnsupported) {
    return error("setup-unsupported", fmt::format("cuext can't build {}: {}", target.folder, failure.message));
  }
  Strings evidence;
  if (!failure.place.empty())
    evidence.push_back(fmt::format("at {}", (target.folder / failure.place).lexically_normal()));
  if (!failure.output.empty()) evidence.push_back(full_log(failure.output));
  if (failure.kind == RecipeFailure::Kind::kTimedOut) {
    return error("setup-timeout", fmt::format("{} did not finish within {} s", setup, project.request.limit.count()),
                 evidence);
  }
  if (const auto ffi = contains(failure.output, "torch.utils.ffi") ? check_ffi(target.folder) : std::nullopt)
    return *ffi;
  const Strings lines = split(failure.message, "\n");
  if (lines.size() > 1) evidence.insert(evidence.begin(), lines.begin() + 1, std::min(lines.end(), lines.begin() + 6));
  return explained(error("setup-failed", fmt::format("{} failed: {}", setup, lines.empty() ? "" : lines[0]), evidence),
                   failure.message);
}

}  // namespace

void RecordedBackend::record(Project& project, const Python& python) {
  const std::string problem = read_build_system(project.target.folder).problem;
  if (!problem.empty() && project.target.script() == "pyproject.toml")
    throw BadInput(
        error("config-invalid", fmt::format("{}: {}", project.script(), problem)).with_fix("Correct that file."));
  if (project.target.folder != project.target.named)  // one of perhaps many, each of which takes seconds
    project.request.on_run = [script = project.script()] { progress(fmt::format("reading {}", script)); };
  const auto read = [&] {
    return with_requirements(project, python, [&] { return read_recipe(project.stage, python, project.request); });
  };
  std::variant<Recipe, RecipeFailure> result = with_fetched_libraries(
      project, read, [&](const RecipeFailure& failure) { return explain_failure(failure, project); });
  if (const auto* failure = std::get_if<RecipeFailure>(&result)) throw Stop(explain_failure(*failure, project));
  project.recipe = std::get<Recipe>(std::move(result));
}

ModuleFiles RecordedBackend::source_files(const Project& project) const {
  ModuleFiles files;
  for (const Extension& extension : project.recipe.extensions)
    files[extension.name] = own_files(extension, project.stage);
  return files;
}

bool RecordedBackend::needs(const Project& project, const EmptySubmodule& submodule) const {
  return sources_need(project.recipe, project.stage, submodule);
}

std::vector<ModulePlan> RecordedBackend::plan(const Project& project, const BuildContext& context,
                                              Findings& findings) const {
  std::vector<ModulePlan> plans;
  for (const Extension& extension : project.recipe.extensions) {
    plans.push_back(plan_module(extension, project, context, findings));
    plans.back().job.known.provenance.merge(shown_gpu_line(project.request));
    use_fetched_libraries(plans.back());
  }
  return plans;
}

std::map<std::string, Fingerprint> RecordedBackend::expected_inputs(const Project& project,
                                                                    std::span<const ModulePlan> plans) const {
  std::map<std::string, Fingerprint> modules;
  for (const ModulePlan& plan : plans) modules[plan.job.name] = expected_job_inputs(plan.job, project.stage);
  return modules;
}

std::vector<BuiltModule> RecordedBackend::build(Project& project, std::vector<BuiltModule> compiled,
                                                const BuildContext& /*context*/, Findings& /*findings*/) const {
  for (BuiltModule& module : compiled) module.switches = project.recipe.switches;
  return compiled;
}

}  // namespace cuext
