#include "cli/builder/schedule.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/survey.hpp"
#include "cli/launcher/hooks.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/toolchain/exports.hpp"

namespace cuext {

void export_pairing(Options& options, Report& report) {
  load_targets(options);
  find_libtorch(options);
  Survey survey(options);
  const Machine& machine = survey.machine;
  if (const std::optional<Finding> problem = check_runtime(machine)) {
    if (options.tools.python && !machine.python.problem.empty()) throw Stop(*problem);
    report.findings.push_back(problem->as(Severity::kWarning));  // the command may be CMake, or the one that mends it
  }
  survey.report_pairing(report, true);
  if (report.exit_status(options.strict) != 0) return;
  const int jobs = options.jobs.value_or(default_job_count(machine.host, kMemoryWithFullHeaders));
  report.exports = exports_for(machine, *report.pairing, jobs, options.tools.python.has_value());
  add_launcher(*report.exports, machine, *report.pairing, build_choices(options), jobs);
}

}  // namespace cuext
