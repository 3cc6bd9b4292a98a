#include "cli/verify/declaration.hpp"

#include "cli/build/external_inputs.hpp"
#include "cli/build/outcome.hpp"

namespace cuext {
namespace {

void add_unchecked(CheckedModule& module, Finding finding) {
  module.is_partly_compared = true;
  module.findings.push_back(std::move(finding));
}

/// Without the values that it was built with, a difference may be nothing but those, and a rebuild would lose them.
Finding unknown_switches(const CheckedModule& module, const OutcomeComparison& comparison) {
  Strings evidence = comparison.differences;
  evidence.push_back("setup.py reads " + join(comparison.switches, ", "));
  return warning("not-checked",
                 module.name() + " is not what setup.py declares here, and may have been built with a switch", evidence)
      .with_fix(
          "Set the variables that it was built with, or those that you want, and verify again. To build it with none, "
          "run cuext build.");
}

}  // namespace

void check_declaration(CheckedModule& module, const std::function<OutcomeCheck&()>& check) {
  const Fingerprint& built = *module.fingerprint;
  if (module.target->is_bundled()) return;
  const std::optional<KeptSwitches> kept = kept_switches(built, module.copy.file);
  module.switches = kept.value_or(KeptSwitches{}).values;
  BuildArguments& arguments = module.target->arguments;
  if (kept && !module.target->has_typed_arguments) {
    if (!kept->arguments.setup_args.empty()) arguments.setup_args = kept->arguments.setup_args;
    if (!kept->arguments.config_settings.empty()) arguments.config_settings = kept->arguments.config_settings;
  }
  if (module.changed_sources && kept) return;
  if (!kept && arguments.empty() && built.provenance.contains(kArgumentsKey)) {
    module.has_unknown_switches = true;
    return add_unchecked(module,
                         warning("not-checked", module.name() + " was built with arguments that are not known here")
                             .with_fix("Give verify the same --setup-arg and -C."));
  }

  const OutcomeComparison comparison = check().compare(*module.target, built, kept);
  const std::string& name = module.name();
  const bool is_external = built.is_external();
  const bool may_have_had_switches = is_external ? !external_switches_set(built).empty()
                                                 : !comparison.differences.empty() && !comparison.switches.empty();
  module.has_unknown_switches = may_have_had_switches && !kept && switches_now(comparison.switches).empty();
  if (module.has_unknown_switches && !is_external) {
    add_unchecked(module, unknown_switches(module, comparison));
  } else if (!comparison.differences.empty() && !module.changed_sources) {
    module.changed_sources = error(
        "stale-binary", fmt::format("{} is not what its project would build now: {}", name, comparison.differences[0]),
        comparison.differences);
  }
  if (module.changed_sources && !module.has_unknown_switches) return;

  if (!comparison.problem.empty()) {
    add_unchecked(module,
                  warning("not-checked", fmt::format("the flags and the list of sources of {} were not compared", name),
                          {comparison.problem})
                      .with_fix("Mend that, or build it again with cuext build."));
  }
  if (!comparison.not_found.empty()) {
    add_unchecked(module, note("not-checked", name + " was also built from files that are not on this machine",
                               first_places(comparison.not_found))
                              .with_fix("To compare those too, verify where they are."));
  }
  if (!comparison.unrecorded.empty()) {
    add_unchecked(module, note("not-checked",
                               name + " was built elsewhere, so the headers and static libraries that it took from "
                                      "packages were not compared",
                               first_places(comparison.unrecorded))
                              .with_fix("To have those compared too, build it in this environment."));
  }
  if (!comparison.unknown.empty()) {
    add_unchecked(module,
                  warning("not-checked", name + " may be stale: an earlier cuext recorded too little of its build",
                          first_places(comparison.unknown))
                      .with_fix("Build it again with cuext build."));
  }
  if (!comparison.unsettled.empty()) {
    add_unchecked(module,
                  note("not-checked",
                       fmt::format("setup.py makes parts of {} anew on each run, so those were not compared", name),
                       first_places(comparison.unsettled))
                      .with_fix("Keep the time and the like out of its flags and generated files."));
  }
  if (lacks_outcome(built.provenance) && comparison.unknown.empty()) add_unchecked(module, earlier_fingerprint(name));
}

}  // namespace cuext
