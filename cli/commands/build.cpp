#include "cli/commands/build.hpp"

#include "cli/build/compile_commands.hpp"
#include "cli/commands/command.hpp"
#include "cli/environment/sources.hpp"
#include "cli/package/alias_distribution.hpp"
#include "cli/repair/removed_python.hpp"
#include "cli/targets/fetched_sources.hpp"
#include "probes/platform/shell.hpp"
#include "probes/project/checkout.hpp"

namespace cuext {
namespace {

constexpr size_t kMostModulesNamed = 4;

std::string build_summary(const Report& report, const Destination& destination, bool has_jit) {
  Strings names;
  for (const ModuleReport& module : report.modules) names.push_back(module.name);
  const std::string what = names.size() > kMostModulesNamed ? counted(names.size(), "module") : join(names, ", ");
  if (destination.editable) {
    return fmt::format(
        "Installed {} as editable. Edits of Python files count at once; after others, run this command again.", what);
  }
  if (destination.install && has_jit)
    return fmt::format("Installed {}. Now start your program through cuext run, so that load() takes what was built.",
                       what);
  if (destination.install)
    return fmt::format("Installed {}. Now start your program; after an edit, run this command again.", what);
  if (destination.out) {
    return fmt::format("Put {} in {}. Now start your program from that folder, or with it on PYTHONPATH.", what,
                       *destination.out);
  }
  return fmt::format("{} {} ready in the cache, but not installed; add --install or --out to this command.", what,
                     names.size() == 1 ? "is" : "are");
}

class BuildCommand : public Subcommand {
 public:
  void declare(CLI::App& app) override {
    describe_command(app, "Build extensions, with a fingerprint", "cuext build . --install");
    flags_.declare_targets(app);
    app.add_flag("--install", destination_.install, "Install into the Python environment, with pip or uv");
    app.add_flag("-e,--editable", destination_.editable, "Install so that edits of Python files count at once");
    add_path(app, "--out", destination_.out, "DIR", "Put the result in this folder");
    flags_.declare_compiling(app);
    flags_.declare_machine(app);
    flags_.declare_result(app);
    app.add_flag("--print-patch", print_patch_, "Print the repairs as a diff, and build nothing")
        ->excludes("--no-repair", "--install", "--editable", "--out");
    add_path(app, "--compile-commands", compile_commands_, "FILE", "Also write compile_commands.json, for editors");
    app.add_option("--prebuilt", prebuilt_, "Take a wheel that fits from this folder or index, if it has one")
        ->type_name("DIR|URL")
        ->excludes("--locked", "--check-reproducible", "--print-patch", "--line-info");
    add_output(app, output, flags_.settings);
  }

  void run(Report& report) override {
    destination_.install = destination_.install || destination_.editable;
    flags_.fetch_sources();
    BuildRun run(flags_, BuildRun::Purpose::kThisMachine, destination_, report);
    if (flags_.flavor && !destination_.install && !destination_.out)
      throw BadInput(error("usage", "--as needs --install or --out").with_fix("Add one, to say where the alias goes."));
    if (destination_.install) report.summary = "Nothing was installed; the cause is above.";
    with_cache(cache_limit(), report, [&] {
      const std::list<PrebuiltGroup> wheels =
          prebuilt_ ? take_wheels(run, *prebuilt_, report) : std::list<PrebuiltGroup>{};
      if (run.groups.empty() ? report.exit_status() != 0 : !compile(run, report)) return;
      report.summary.clear();
      const std::vector<DeliveredBuild> delivered = deliver(run, wheels, report);
      for (BuildGroup& group : run.groups) {
        for (const Target& target : destination_.install ? group.targets : std::vector<Target>{}) {
          if (origin_of(target.folder).empty()) continue;
          if (const auto lack = check_dependencies(target.folder, group.machine().python))
            report.findings.push_back(*lack);
        }
      }
      const bool has_jit = std::any_of(delivered.begin(), delivered.end(), [](const DeliveredBuild& each) {
        return !each.result->project->target.jit_scripts.empty();
      });
      if (report.exit_status() == 0 && !report.modules.empty())
        report.summary = build_summary(report, run.destination(), has_jit);
    });
    run.report_failures();
  }

  std::optional<fs::path> out_folder() const override {
    return destination_.out ? std::optional(real_path(*destination_.out)) : std::nullopt;
  }

  int finish(const Report& report) const override {
    return print_patch_ ? finish_with_patch(report) : Subcommand::finish(report);
  }

 private:
  /// False if there is nothing to deliver.
  bool compile(BuildRun& run, Report& report) const {
    if (!run.describe()) return false;
    const bool may_go_on = run.plan();
    if (compile_commands_) {
      std::vector<Json> entries;
      for (const BuildGroup& group : run.groups)
        append(entries, compile_commands(group.plan->modules(), group.pairing->toolkit));
      write_compile_commands(entries, *compile_commands_);
    }
    if (print_patch_) make_patch(run, report);
    if (print_patch_ || !may_go_on) return false;
    run.compile();
    return true;
  }

  void make_patch(BuildRun& run, Report& report) const {
    BuildGroup& first = run.groups.front();
    const fs::path base = flags_.targets.size() == 1 ? first.targets.at(0).named : fs::current_path();
    Patch patch(base);
    for (const BuildGroup& group : run.groups) group.plan->add_repairs_to(patch, report.findings);
    std::set<fs::path> searched;
    for (BuildGroup& group : run.groups) {
      for (const Target& target : group.targets) {
        if (!searched.insert(target.named).second) continue;
        RemovedPython removed = find_removed_python(target.named, python_files(target.named), group.machine().python);
        patch.add_python(removed.texts);
        if (!removed.finding) continue;
        removed.finding->commands.clear();  // they lead to this patch
        report.findings.push_back(*removed.finding);
      }
    }
    report.patch = patch.text(first.machine().python);
    if (!report.patch->empty() && base != fs::current_path())
      progress("to apply the diff, give it to: " + shell_join({"patch", "-p1", "-d", base}));
  }

  BuildFlags flags_;
  Destination destination_;
  std::optional<fs::path> compile_commands_;
  std::optional<std::string> prebuilt_;
  bool print_patch_ = false;
};

}  // namespace

std::list<PrebuiltGroup> take_wheels(BuildRun& run, const std::string& place, Report& report) {
  std::list<PrebuiltGroup> taken;
  for (BuildGroup& group : run.groups) {
    const Machine machine = resolve_runtime(tool_request(group.settings, run.flags().from));
    run.check_destination_for(machine.python);
    taken.push_back({machine.python, take_prebuilt(group.targets, {place, group.settings.archs, group.request}, machine,
                                                   report.findings)});
    for (const TakenWheel& wheel : taken.back().wheels) {
      if (const Alias* alias = run.alias_of(wheel.target)) check_alias_fits(*alias, wheel.tree.receipt);
      check_deliverable({wheel.tree, machine.python}, run.destination());
    }
  }
  run.groups.remove_if([](const BuildGroup& group) { return group.targets.empty(); });
  return taken;
}

std::vector<DeliveredBuild> deliver(BuildRun& run, const std::list<PrebuiltGroup>& prebuilt, Report& report) {
  const Destination& destination = run.destination();
  std::vector<Deliverable> all;
  for (BuildGroup& group : run.groups) {
    for (const BuildResult& result : group.results) {
      if (const Alias* alias = run.alias_of(result.project->target)) check_alias_fits(*alias, result.tree.receipt);
      run.check_reproducible_of(group, result, {});
      if (destination.install || destination.out) keep_switches_of(result);
      all.push_back({result.tree, group.machine().python, &result.project->stage});
    }
  }
  if (report.reproducible == false) return {};
  for (const PrebuiltGroup& group : prebuilt) {
    for (const TakenWheel& wheel : group.wheels) all.push_back({wheel.tree, group.python});
  }
  const std::vector<Placed> placed = deliver_all(all, destination, report.findings);

  const char* fate = destination.install ? ", and installed" : "";
  const auto deliver_alias_of = [&](const Target& target, const Python& python) {
    if (const Alias* alias = run.alias_of(target))
      append(report.aliases, deliver_alias(*alias, destination, python, report.findings));
  };
  std::vector<DeliveredBuild> delivered;
  auto next = placed.begin();
  for (BuildGroup& group : run.groups) {
    for (const BuildResult& result : group.results) {
      const Placed& place = *next++;
      delivered.push_back({&result, place.root});
      for (size_t i = 0; i < result.modules.size(); ++i) {
        const std::string& name = result.project->recipe.extensions[i].name;
        report.modules.push_back(module_report(name, result.modules[i], place.modules.at(name), fate));
      }
      deliver_alias_of(result.project->target, group.machine().python);
    }
  }
  for (const PrebuiltGroup& group : prebuilt) {
    for (const TakenWheel& wheel : group.wheels) {
      const Placed& place = *next++;
      for (const std::string& name : wheel.tree.receipt.modules) {
        report.modules.push_back({name, place.modules.at(name), wheel.fingerprint(name), true,
                                  fmt::format("taken from the wheel {}{}", wheel.tree.stem, fate),
                                  std::map<std::string, std::string>{}});
      }
      wheel.keep_switches();
      deliver_alias_of(wheel.target, group.python);
    }
  }
  return delivered;
}

std::unique_ptr<Subcommand> build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace cuext
