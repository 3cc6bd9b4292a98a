#include "cli/commands/building.hpp"

#include <utility>

#include "cli/builder/plan.hpp"
#include "cli/builder/schedule.hpp"
#include "cli/project/submodules.hpp"
#include "probes/binary/modules.hpp"

namespace cuext {
namespace {

void check_submodules(const Project& project) {
  std::vector<EmptySubmodule> empty = empty_submodules(project.target.folder);
  std::erase_if(empty, [&](const EmptySubmodule& each) { return !needs(project.recipe, project.stage, each); });
  if (!empty.empty()) throw Stop(submodule_finding(empty, Severity::kError));
}

void note_fallbacks(const ModuleJob& job, const BuiltModule& module, Findings& findings) {
  for (size_t i = 0; i < module.units.size(); ++i) {
    if (module.units[i].fallback.empty()) continue;
    findings.push_back(note("full-headers", job.units[i].source + " needs torch's full headers, which are slower",
                            {"with narrow ones: " + module.units[i].fallback[0]}));
  }
}

/// True if the import lacks a Python package or a GPU, which says nothing against the binary.
bool blames_the_machine(const std::string& problem, const Machine& machine) {
  if (contains(problem, "No module named")) return true;
  if (machine.has_gpu_here() || contains(problem, "undefined symbol")) return false;
  const Strings marks = {"libcuda.so", "NVIDIA driver", "CUDA driver", "CUDA GPU", "CUDA-capable"};
  return std::any_of(marks.begin(), marks.end(), [&](const std::string& mark) { return contains(problem, mark); });
}

/// Loads each module before anything is installed, since a shared library links even with symbols undefined.
void check_loads(const BuildResult& result, const Machine& machine, Findings& findings) {
  for (const Extension& extension : result.project->recipe.extensions) {
    const std::optional<std::string> problem =
        try_loading(machine.python, extension.name, result.tree.root, extension.file);
    if (!problem) continue;
    if (blames_the_machine(*problem, machine)) {
      findings.push_back(warning("not-checked", extension.name + " was built, but can't be imported here", {*problem}));
      continue;
    }
    throw Stop(error(recognise(*problem, "import-failed"), extension.name + " was built, but does not import",
                     last_lines(*problem, 4)));
  }
}

/// In one destination, a project would replace another that shares its name or a module's.
void check_distinct(const std::list<Project>& projects) {
  std::map<std::string, const Project*> owners;
  for (const Project& project : projects) {
    Strings names = {"the distribution " + project.recipe.name};
    for (const Extension& extension : project.recipe.extensions) names.push_back("the module " + extension.name);
    for (const std::string& name : names) {
      const Project* owner = owners.emplace(name, &project).first->second;
      if (owner == &project) continue;
      throw BadInput(
          error("usage", fmt::format("{} and {} both build {}", owner->target.source, project.target.source, name))
              .with_fix("Give each its own environment or --out folder."));
    }
  }
}

}  // namespace

Building::Building(const std::vector<Target>& targets, const Options& options, const Machine& machine, Report& report) {
  std::vector<Order> orders;
  for (const Target& target : targets) {
    const Project& project = projects.emplace_back(target, options, machine, report.pairing);
    check_submodules(project);
    const PlanInputs inputs{machine, *report.pairing, project.stage, project.recipe, options.full_headers};
    for (const Extension& extension : project.recipe.extensions) {
      orders.push_back({plan_module(extension, inputs, report.findings), target.folder});
    }
  }
  if (options.install || options.out) check_distinct(projects);
  if (report.exit_status(options.strict) != 0) return;

  const std::vector<BuiltModule> built = build_modules(orders, machine, options.jobs.value_or(default_job_count()));
  for (size_t i = 0; i < orders.size(); ++i) note_fallbacks(orders[i].job, built[i], report.findings);

  // Every project passes every check before the first is delivered, so a failure leaves what was there.
  auto next = built.begin();
  for (const Project& project : projects) {
    const auto first = std::exchange(next, next + std::ssize(project.recipe.extensions));
    const std::vector<BuiltModule> modules(first, next);
    results.push_back({&project, modules,
                       assemble(project.recipe, modules, project.target.source, machine.python.wheel_tag,
                                project.scratch.path() / "tree")});
    check_loads(results.back(), machine, report.findings);
    if (options.out) check_out(results.back().tree, *options.out);
  }
  report.pairing->proof = "torch";
}

}  // namespace cuext
