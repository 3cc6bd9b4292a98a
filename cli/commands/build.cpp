#include <list>
#include <utility>

#include "cli/builder/plan.hpp"
#include "cli/builder/schedule.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/project.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/verify/winner.hpp"
#include "cli/wheel/install.hpp"
#include "probes/support/hash.hpp"

namespace cuext {
namespace {

struct Result {
  const Project* project;
  std::vector<BuiltModule> modules;
  Tree tree;
};

void note_fallbacks(const ModuleJob& job, const BuiltModule& module, Findings& findings) {
  for (size_t i = 0; i < module.units.size(); ++i) {
    if (module.units[i].fallback.empty()) continue;
    findings.push_back(note("full-headers", job.units[i].source + " needs torch's full headers, which are slower",
                            {"with narrow ones: " + module.units[i].fallback[0]}));
  }
}

/// True if the import lacks a Python package or a GPU, which says nothing against the binary.
bool blames_the_machine(const std::string& problem, const Driver& driver) {
  if (contains(problem, "No module named")) return true;
  if (!driver.gpus.empty() || contains(problem, "undefined symbol")) return false;
  const Strings marks = {"libcuda.so", "NVIDIA driver", "CUDA driver", "CUDA GPU", "CUDA-capable"};
  return std::any_of(marks.begin(), marks.end(), [&](const std::string& mark) { return contains(problem, mark); });
}

/// Loads each module before anything is installed, since a shared library links even with symbols undefined.
void check_loads(const Result& result, const Machine& machine, Findings& findings) {
  for (const Extension& extension : result.project->recipe.extensions) {
    const std::optional<std::string> problem =
        try_loading(machine.python, extension.name, result.tree.root, extension.file);
    if (!problem) continue;
    if (blames_the_machine(*problem, machine.driver)) {
      findings.push_back(warning("not-checked", extension.name + " was built, but can't be imported here", {*problem}));
      continue;
    }
    throw Stop(error(recognise(*problem, "import-failed"), extension.name + " was built, but does not import",
                     last_lines(*problem, 4)));
  }
}

/// Warns where `import`, from here, would not reach what was just installed in `root`.
void check_reachable(const Result& result, const fs::path& root, const Python& python, Findings& findings) {
  const Strings folders = {fs::current_path()};
  for (const Lookup& lookup : locate_modules(python, result.tree.receipt.modules, folders)) {
    const Winner winner = find_winner(lookup, folders);
    append(findings, winner.findings);
    const Strings& binaries = result.tree.binaries;
    const auto is_ours = [&](const std::string& file) { return sha256_file(root / file) == sha256_file(winner.file); };
    if (std::any_of(binaries.begin(), binaries.end(), is_ours)) continue;
    const fs::path& first = winner.file.empty() ? lookup.installed.package : winner.file;
    findings.push_back(
        warning("module-shadowed", fmt::format("{} is installed in {}, but Python finds {} first", lookup.name, root,
                                               first.empty() ? "something else" : first)));
  }
}

/// Returns the folder from which the report's paths are importable.
fs::path deliver(const Result& result, const Options& options, const Python& python, Findings& findings) {
  if (options.out) copy_out(result.tree, *options.out);
  if (options.install) {
    fs::path root = install(result.tree, python);
    check_reachable(result, root, python, findings);
    return root;
  }
  if (options.out) return *options.out;
  fs::path kept = cache_folder("trees") / sha256(to_text(result.tree.receipt)).substr(0, 16);
  copy_out(result.tree, kept);
  return kept;
}

/// Refuses before the long part what would otherwise fail after it.
void check_destination(Options& options, const Python& python) {
  if (options.install) installer_for(python);
  if (!options.out) return;
  fs::path existing = real_path(*options.out);
  options.out = existing.has_filename() ? existing : existing.parent_path();
  while (!is_folder(existing) && !is_file(existing)) existing = existing.parent_path();
  if (is_file(existing) || !ensure_writable_folder(existing)) {
    throw BadInput(error("io-error", fmt::format("--out: can't write in {}", existing))
                       .with_fix("Give --out a folder that you can write in."));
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

void build(Options& options, Report& report) {
  const std::vector<Target> targets = load_targets(options);
  const Machine machine = probe_machine(options.tools);
  if (const std::optional<Finding> problem = check_runtime(machine)) throw Stop(*problem);
  check_destination(options, machine.python);
  report_pairing(options, machine, report);
  if (has_error(report.findings)) return;

  std::list<Project> projects;
  std::vector<Order> orders;
  for (const Target& target : targets) {
    const Project& project = projects.emplace_back(target, options, machine, report.pairing);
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
  std::vector<Result> results;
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

  for (const Result& result : results) {
    const fs::path root = deliver(result, options, machine.python, report.findings);
    for (size_t i = 0; i < result.modules.size(); ++i) {
      const Extension& extension = result.project->recipe.extensions[i];
      const BuiltModule& module = result.modules[i];
      const std::string state = fmt::format("{}{}", module.cached ? "taken from the cache" : "built",
                                            options.install ? ", and installed" : "");
      report.modules.push_back({extension.name, root / extension.file, sha256(module.fingerprint), module.cached, state,
                                split(module.fingerprint, "\n")});
    }
  }
}

}  // namespace cuext
