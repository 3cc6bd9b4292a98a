#include "cli/environment/outcome.hpp"

#include <set>

#include "cli/targets/credentials.hpp"
#include "cli/targets/git.hpp"
#include "probes/platform/shell.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

void add_version_findings(const SetupPlan& plan, const Provisioned& done, Findings& findings) {
  const Distributions installed = installed_distributions(plan.environment.python);
  std::vector<Requirement> pins = plan.repository->declarations.wanted;
  for (const Requirement& each : done.packages) merge_requirement(pins, each);
  append(pins, plan.repository->declarations.constraints);
  std::erase_if(pins, [&](const Requirement& each) {
    return each.specifier.empty() || !installed.contains(each.name) || done.failed_packages.contains(each.name) ||
           done.withheld.contains(each.shown());
  });
  const std::vector<bool> are_kept = are_installed(pins, installed, *plan.pip);
  Strings lines;
  for (size_t i = 0; i < pins.size(); ++i) {
    const Requirement& pin = pins[i];
    if (are_kept[i]) continue;
    const std::map<std::string, VersionChoice>& relaxed = plan.decisions.relaxed;
    const std::string why = plan.decisions.limits.contains(pin.name) ? plan.decisions.limits.at(pin.name).why
                            : relaxed.contains(pin.shown())          ? relaxed.at(pin.shown()).why
                            : pin.name == "torch"                    ? "the installed one works"
                                                                     : "it does not go with this torch";
    lines.push_back(fmt::format("{} ({}) is {}: {}", pin.shown(), pin.place, installed.at(pin.name).version, why));
  }
  if (!lines.empty())
    findings.push_back(
        warning("pin-relaxed", fmt::format("{} of the authors' versions could not be kept", lines.size()), lines));
  lines.clear();
  for (const auto& [name, limit] : plan.decisions.limits)
    lines.push_back(fmt::format("{}{}: {}", name, limit.specifier, limit.why));
  for (const auto& [source, tag] : plan.decisions.tags) lines.push_back(fmt::format("{} at {}", source, tag));
  if (!lines.empty())
    findings.push_back(note("version-limited", "the repository works only with some versions", lines));
}

void add_import_findings(const SetupPlan& plan, const Provisioned& done, Findings& findings) {
  std::set<std::string> said;
  for (const bool is_main : {true, false}) {
    for (const ImportFailure& each : done.import_failures) {
      if (plan.repository->is_main(each.script) != is_main || !said.insert(each.message).second) continue;
      Finding finding = import_finding(each, plan.request.repository.root);
      const std::string listed = each.is_absent_module() ? known_packages().listed_part(each.module) : "";
      const std::optional<UndeclaredImport> known =
          listed.empty() ? std::nullopt : plan.repository->look_up(listed, "");
      if (known && done.withheld.contains(known->shown())) continue;  // consent-needed has it
      if (listed.empty() ? plan.repository->is_left_out(each.module) : !known) {
        findings.push_back(finding.as(is_main ? Severity::kError : Severity::kWarning)
                               .with_fix("It needs what --without has left out."));
        continue;
      }
      if (each.wants_gpu && probe_driver().gpus.empty()) {
        findings.push_back(warning("not-checked",
                                   "an import needs a GPU, and none is visible: " + split(each.message, "\n").at(0),
                                   finding.evidence)
                               .with_fix("Run cuext setup again on a machine with the GPU."));
      } else if (each.wants_network) {
        findings.push_back(
            warning("not-checked", "an import downloads something, and fails to: " + split(each.message, "\n").at(0),
                    finding.evidence)
                .with_fix("Run cuext setup again where the network reaches it, or copy the file from such a machine."));
      } else if (is_main && finding.id == "script-import-failed" && !each.name.empty() &&
                 is_within(each.module_file, plan.environment.prefix)) {
        findings.push_back(
            finding.with_fix("cuext found no other version that has it and goes with the rest. Change the import; "
                             "cuext setup --print-patch may have the repair."));
      } else if (is_main) {
        findings.push_back(finding);
      } else {
        findings.push_back(
            finding.as(Severity::kWarning)
                .with_fix("If you need this script, name it.")
                .with_command({"cuext", "setup", plan.request.repository.root, "--script", each.script}));
      }
    }
  }
}

void add_left_out(const SetupPlan& plan, Findings& findings) {
  const Repository& repository = *plan.repository;
  Finding extensions = note("optional-extension", "some paths of the scripts import packages that are not installed");
  for (const UndeclaredImport& each : repository.undeclared) {
    if (each.is_needed || absent_modules({each.module}, plan.environment.python).empty()) continue;
    extensions.evidence.push_back(fmt::format("{}, at {}", each.module, each.place));
    if (each.sources.size() > 1) continue;
    const fs::path& python = plan.environment.python.executable;
    extensions = extensions.with_command(known_packages().is_extension(each.module)
                                             ? Strings{"cuext", "build", each.shown(), "--install", "--python", python}
                                             : Strings{python, "-m", "pip", "install", each.shown()});
  }
  if (!extensions.evidence.empty()) findings.push_back(extensions);
  const Strings& unknown = repository.declarations.unknown_to_pip;
  if (!unknown.empty())
    findings.push_back(note(
        "conda-package-skipped",
        fmt::format("{} for conda can't be had from PyPI, as far as cuext knows", counted(unknown.size(), "package")),
        first_places(unknown)));
}

std::map<std::string, std::string> submodule_commits(const fs::path& root) {
  std::map<std::string, std::string> commits;
  const Pattern line(R"(^[ +]?([0-9a-f]{40,}) (.*?)(?: \([^()]*\))?$)");
  for (const std::string& each : split(ask_git(root, {"submodule", "status", "--recursive"}), "\n")) {
    if (const Strings parts = line.groups(each); !parts.empty()) commits[parts[1]] = parts[0];
  }
  return commits;
}

}  // namespace

bool main_scripts_start(const SetupPlan& plan, const Provisioned& done) {
  return std::ranges::none_of(done.import_failures,
                              [&](const ImportFailure& each) { return plan.repository->is_main(each.script); });
}

Findings setup_findings(const SetupPlan& plan, const Provisioned& done) {
  Findings findings;
  const bool lacks_torch = !installed_distributions(plan.environment.python).contains("torch") ||
                           done.withheld.contains(plan.replaced_torch);
  const Severity if_needed = main_scripts_start(plan, done) && !lacks_torch ? Severity::kWarning : Severity::kError;
  if (!done.withheld.empty()) {
    Finding finding = error("consent-needed", "these need a yes, as no requirement file declares them").as(if_needed);
    for (const auto& [what, why] : done.withheld)
      finding.evidence.push_back(why.empty() ? what : fmt::format("{} ({})", what, why));
    findings.push_back(finding);
  }
  for (const Finding& each : done.other_failures)
    findings.push_back(each.as(each.id == "fork-unclear" ? Severity::kError : if_needed));
  for (const auto& [name, failure] : done.failed_packages) {
    const auto is_its_sdist = [&wanted = name](const SourcePackage& each) { return each.asked.name == wanted; };
    if (std::ranges::any_of(done.sources, is_its_sdist)) continue;  // whose failure says more
    const Requirement* asked = find_requirement(done.packages, name);
    const bool is_required =
        asked != nullptr && asked->source == Requirement::Source::kDeclared && !asked->is_for_conda;
    findings.push_back(failure.as(is_required ? Severity::kError : if_needed));
  }
  for (const SourcePackage& each : done.sources) {
    if (!each.failure) continue;
    const bool is_required =
        (each.is_declared && each.asked.source == Requirement::Source::kDeclared) || plan.repository->uses(each.folder);
    Finding finding = each.failure->as(is_required ? Severity::kError : if_needed);
    if (!contains(finding.summary, each.asked.shown()))
      finding.evidence.insert(finding.evidence.begin(), "in " + each.asked.shown());
    findings.push_back(finding);
  }
  add_import_findings(plan, done, findings);
  add_version_findings(plan, done, findings);
  add_left_out(plan, findings);
  return findings;
}

LockedEnvironment lock_environment(const SetupPlan& plan, const Provisioned& done) {
  const Python python = probe_python(Setting{plan.environment.python.executable, {}});
  const fs::path& root = plan.request.repository.root;
  LockedEnvironment locked{
      Version::parse(python.version).release(), {}, {}, {}, read_torch(python).cuda, submodule_commits(root)};
  for (size_t i = 0; i < done.options.size(); ++i) {
    const std::string& flag = done.options[i];
    const std::string value = flag == "--no-index" ? "" : done.options[++i];
    const std::string place = is_url(value) ? UrlParts::of(value).public_url() : place_of(value, 0, root);
    locked.indexes.push_back(value.empty() ? flag : shell_join({flag, place}));
  }
  const Distributions installed = installed_distributions(python);
  Strings queue = {"torch"};
  std::set<std::string> from_source;
  for (const Requirement& each : done.packages) queue.push_back(each.name);
  for (const Requirement& each : plan.repository->declarations.wanted) queue.push_back(each.name);
  for (const SourcePackage& each : done.sources) {
    const Distribution* distribution =
        each.state == SourcePackage::State::kInstalled ? distribution_of(each, installed) : nullptr;
    if (distribution == nullptr) continue;
    if (each.is_declared) locked.sources.push_back(exact_source(each, root));
    from_source.insert(distribution->name);
    queue.push_back(distribution->name);
  }
  // All that they lead to, whatever the markers and extras: only what is installed can be among it.
  std::set<std::string> reached;
  for (size_t i = 0; i < queue.size(); ++i) {
    if (!installed.contains(queue[i]) || !reached.insert(queue[i]).second) continue;
    const Distribution& each = installed.at(queue[i]);
    for (const Requirement& needed : each.requirements())
      queue.push_back(normal_name(join(Pattern(R"(^([\w.-]+))").groups(needed.text), "")));
    if (installed.contains(each.name + "-headless")) queue.push_back(each.name + "-headless");
  }
  for (const std::string& name : reached) {
    if (!from_source.contains(name) && name != "pip")
      locked.packages.push_back(name + "==" + installed.at(name).version);
  }
  std::sort(locked.sources.begin(), locked.sources.end());
  return locked;
}

std::optional<Finding> environment_drift(const LockedEnvironment& locked, const SetupPlan& plan) {
  Strings lines;
  for (const auto& [path, commit] : submodule_commits(plan.request.repository.root)) {
    if (locked.submodules.contains(path) && locked.submodules.at(path) != commit)
      lines.push_back(fmt::format("the submodule {} is at {}, not {}", path, commit, locked.submodules.at(path)));
  }
  const Distributions installed = installed_distributions(plan.environment.python);
  for (const std::string& package : locked.packages) {
    const Strings parts = split(package, "=");
    const std::string name = normal_name(parts.at(0));
    const std::string version = installed.contains(name) ? installed.at(name).version : "not installed";
    if (version != parts.at(1)) lines.push_back(fmt::format("{} is {}, not {}", name, version, parts[1]));
  }
  if (lines.empty()) return std::nullopt;
  return error("lock-drift", "the environment is not that of cuext.lock", first_places(lines))
      .with_fix("Go back to what the lock has, or record the change with cuext setup --lock.");
}

}  // namespace cuext
