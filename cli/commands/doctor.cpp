#include "cli/builder/plan.hpp"
#include "cli/builder/repairs.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/project.hpp"
#include "cli/pairing/checks.hpp"

namespace cuext {

void report_pairing(const Options& options, const Machine& machine, Report& report) {
  const Verdict verdict = choose_pairing(machine, options.archs, try_pairing);
  report.pairing = verdict.pairing;
  report.passed_over = verdict.passed_over;
  append(report.findings, verdict.findings);
  if (machine.python.problem.empty()) append(report.findings, check_build_tools(machine));
  append(report.findings, check_gpus(machine, verdict.pairing));
}

void doctor(Options& options, Report& report) {
  const std::vector<Target> targets = load_targets(options);
  const Machine& machine = report.machine.emplace(probe_machine(options.tools));
  if (const std::optional<Finding> problem = check_runtime(machine)) report.findings.push_back(*problem);
  report_pairing(options, machine, report);
  if (has_error(report.findings)) return;
  for (const Target& target : targets) {
    const Project project(target, options, machine, report.pairing);
    for (const Extension& extension : project.recipe.extensions) {
      check_sources(extension, project.stage);
      append(report.findings, repair(extension, *report.pairing).findings);
    }
  }
}

}  // namespace cuext
