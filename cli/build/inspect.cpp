#include "cli/build/inspect.hpp"

#include "cli/build/libraries.hpp"
#include "cli/build/plan.hpp"
#include "cli/build/project.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "cli/repair/module_repairs.hpp"
#include "cli/repair/pins.hpp"
#include "cli/repair/removed_apis.hpp"
#include "cli/targets/submodules.hpp"
#include "probes/project/gitmodules.hpp"
#include "probes/project/jit_scripts.hpp"

namespace cuext {
namespace {

class Inspector {
 public:
  Inspector(const Target& target, const std::vector<Target>& projects, const BuildRequest& request,
            const Machine& machine, const std::optional<Pairing>& pairing)
      : target_(target),
        projects_(projects),
        request_(request),
        machine_(machine),
        pairing_(pairing),
        empty_(empty_submodules(target.folder)) {}

  Inspection run() {
    const bool has_setup = is_file(target_.folder / target_.script());
    Strings folders = extension_folders(target_.folder);
    const bool can_run_setup = !check_runtime(machine_) && !machine_.torch->is_libtorch;
    bool read_any = false;
    if (can_run_setup && has_setup) read_any = read_setup(nested(target_.folder), folders.empty());
    if (can_run_setup && !read_any) {
      for (const std::string& folder : folders) read_any = read_setup(nested(folder), false) || read_any;
    }
    if (const std::optional<Finding> ffi = check_ffi(target_.folder)) {
      std::erase_if(findings_, [&](const Finding& each) { return each.summary == ffi->summary; });
      findings_.push_back(ffi->as(read_any ? Severity::kWarning : Severity::kError));
    } else if (!read_any) {
      guess_sources();
    }
    if (!stands_alone(target_.folder)) list_jit_scripts();
    if (!has_setup && folders.empty()) {
      findings_.push_back(
          note("no-extension", fmt::format("{} has no setup.py, so its files were only read", target_.folder)));
    }
    if (pairing_) append(findings_, check_python_pins(find_pins(target_.folder), machine_, *pairing_));

    // The cause comes first.
    std::erase_if(empty_,
                  [&](const EmptySubmodule& submodule) { return !is_within(submodule.folder, target_.folder); });
    if (!needed_.empty()) {
      findings_.insert(findings_.begin(), submodule_finding(needed_, Severity::kError));
    }
    if (!empty_.empty()) {
      findings_.insert(findings_.begin() + (needed_.empty() ? 0 : 1),
                       submodule_finding(empty_, read_any ? Severity::kWarning : Severity::kError));
    }
    for (const Finding& finding : findings_) {
      if (finding.severity == Severity::kError) stop_pip(finding);
    }
    result_.findings = findings_;
    return result_;
  }

 private:
  void stop_pip(const Finding& finding) { result_.pip_obstacles.push_back(finding.as(Severity::kError)); }

  /// For what cuext repairs, and pip does not.
  void add_repairs(const Findings& repairs) {
    append(findings_, repairs);
    for (const Finding& finding : repairs) {
      if (finding.severity == Severity::kWarning && finding.id != "no-kernel-image") stop_pip(finding);
    }
  }

  Target nested(const fs::path& folder) const {
    const auto is_it = [&](const Target& each) { return each.folder == folder; };
    const auto known = std::find_if(projects_.begin(), projects_.end(), is_it);
    if (known != projects_.end() && known->jit_scripts.empty()) return *known;
    return folder == target_.folder ? target_ : Target{folder, folder, target_.folder};
  }

  /// False if setup.py gave no recipe.
  bool read_setup(const Target& target, bool must_declare) {
    try {
      Project project(target, request_, machine_, pairing_);
      if (const std::optional<Finding> opt_ins = project.name_opt_ins())
        findings_.push_back(opt_ins->as(Severity::kWarning));
      if (project.recipe.extensions.empty()) return false;
      append(findings_, project.workarounds(machine_.python));
      if (is_file(project.script())) result_.pip_folders.push_back(target.folder);
      const auto needed = std::stable_partition(empty_.begin(), empty_.end(), [&](const EmptySubmodule& submodule) {
        return !project.backend->needs(project, submodule);
      });
      const bool whole = needed == empty_.end();
      needed_.insert(needed_.end(), needed, empty_.end());
      empty_.erase(needed, empty_.end());
      append(findings_, project.backend->check_tools(project, machine_));
      if (pairing_) project.repair(machine_, *pairing_);
      for (const Extension& extension : project.recipe.extensions) {
        result_.modules.push_back({extension.name, target.folder, extension.sources.size()});
        check_extension(project, extension, whole);
      }
      return true;
    } catch (const NeedsSwitch& refusal) {
      findings_.push_back(refusal.finding.as(Severity::kWarning));
    } catch (const BadInput& refusal) {
      if (refusal.finding.id != "no-extension") throw;
      if (must_declare && project_files(target.folder, {".cu"}).empty() && empty_.empty()) throw;
    } catch (const Stop& stop) {
      findings_.push_back(stop.finding);
    }
    return false;
  }

  void check_extension(const Project& project, const Extension& extension, bool has_submodules) {
    if (has_submodules) check_sources(extension, project.stage);
    SourceSet set{project.stage.project, project.target.source, extension.sources, {}, extension.cxx.flags};
    append(set.flags, extension.nvcc.flags);
    if (extension.sources.empty()) {  // an external build may compile any of them
      const std::set<std::string> files = project.backend->source_files(project)[extension.name];
      std::copy_if(files.begin(), files.end(), std::back_inserter(set.sources), is_source);
      set.is_built = false;
    }
    for (const CompileOptions* options : {&extension.cxx, &extension.nvcc}) {
      std::copy_if(options->include_dirs.begin(), options->include_dirs.end(), std::back_inserter(set.include_dirs),
                   [](const fs::path& folder) { return folder.is_relative(); });
    }
    append(findings_, check_removed_apis(set, machine_, pairing_));  // what the repairs have left
    add_repairs(findings_of(project.repairs, extension.name));
    if (!pairing_) return;
    if (has_submodules && !extension.sources.empty()) check_libraries(project, extension);
    Findings of_flags = repair(extension, repair_context(project, machine_, *pairing_)).findings;
    // The checks of pins say more: where the arch is written, and what it means for pip.
    std::erase_if(of_flags, [](const Finding& finding) { return finding.id == "arch-unsupported-by-nvcc"; });
    add_repairs(of_flags);
    Strings flags = extension.nvcc.flags;
    add_repairs(check_pinned_archs(extension.name + "'s setup.py", take_arch_flags(flags), machine_, *pairing_));
  }

  void check_libraries(const Project& project, const Extension& extension) {
    Findings repairs;  // which are reported already
    ModulePlan plan = plan_module(extension, project, {request_, machine_, *pairing_}, repairs);
    std::set<const SystemLibrary*> seen;
    for (const LackedLibrary& lacked : use_fetched_libraries(plan)) {
      if (!seen.insert(lacked.library).second) continue;
      findings_.push_back(
          lacked_library_finding(extension.name, lacked)
              .as(extension.is_optional || project.recipe.catches_errors ? Severity::kWarning : Severity::kError));
    }
  }

  void list_jit_scripts() {
    for (const auto& [folder, scripts] : jit_scripts_under(target_.folder)) {
      for (const std::string& script : scripts) result_.jit_scripts.push_back(folder / script);
    }
  }

  void guess_sources() {
    SourceSet set{target_.folder, target_.source, {}, {}, {}, false};
    for (const fs::path file : project_files(target_.folder, {".cu", ".cpp", ".cc"})) {
      set.sources.push_back(file.lexically_relative(target_.folder));
    }
    append(findings_, check_removed_apis(set, machine_, pairing_));
  }

  const Target& target_;
  const std::vector<Target>& projects_;
  const BuildRequest& request_;
  const Machine& machine_;
  const std::optional<Pairing>& pairing_;
  std::vector<EmptySubmodule> empty_;
  std::vector<EmptySubmodule> needed_;
  Findings findings_;
  Inspection result_;
};

}  // namespace

Inspection inspect_project(const Target& target, const std::vector<Target>& projects, const BuildRequest& request,
                           const Machine& machine, const std::optional<Pairing>& pairing) {
  return Inspector(target, projects, request, machine, pairing).run();
}

}  // namespace cuext
