#include "cli/verify/verification.hpp"

#include "cli/pairing/arch_selection.hpp"
#include "cli/verify/binaries.hpp"
#include "cli/verify/copies.hpp"
#include "cli/verify/declaration.hpp"
#include "cli/verify/staleness.hpp"
#include "probes/storage/trim.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

class Verification {
 public:
  Verification(const VerifyRequest& request, const Machine& machine, Findings& findings)
      : request_(request),
        scope_(request.scope),
        machine_(machine),
        findings_(findings),
        reader_(request.tools, request.build),
        loader_(machine.python) {}

  VerifyResult run() {
    target_gpus(request_.archs_for({}), machine_.driver);  // refuses a mistake even if there is no module
    modules_ = find_checked_modules(scope_, machine_.python, reader_, findings_);
    for (CheckedModule& module : modules_) module.gpus = target_gpus(archs_for(module), machine_.driver);
    start_search();
    std::future<Callers> reading = std::async(std::launch::async, find_callers, machine_.python, search_);
    check_binaries(modules_, machine_, loader_);
    try {
      callers_ = reading.get();
    } catch (const std::runtime_error& problem) {
      findings_.push_back(warning("not-checked", "the Python callers could not be read", {problem.what()}));
    }
    check_declarations();
    read_sources();
    const std::vector<CallVerdict> verdicts = judge_calls(callers_, modules_);
    follow_missing_and_jit();
    for (CheckedModule& module : modules_) report_module(module, verdicts);
    report_calls(verdicts);
    const auto lacks_gpus = [](const CheckedModule& each) { return each.gpus.empty() && !each.gpu_code.empty(); };
    if (std::any_of(modules_.begin(), modules_.end(), lacks_gpus)) {
      findings_.push_back(note("no-gpu", "no GPU is visible, so the archs were not checked", {machine_.driver.problem})
                              .with_fix("To check for a particular GPU, give its compute capability with --arch."));
    }
    return result_;
  }

 private:
  std::optional<ArchRequest> archs_for(const CheckedModule& module) const {
    return request_.archs_for(module.target ? module.target->folder : fs::path());
  }

  void start_search() {
    search_ = {scope_.root, scope_.python_files, {}, {}};
    for (const CheckedModule& module : modules_) {
      search_.binaries.push_back(module.name());
      search_.wrappers.insert(module.wrappers.begin(), module.wrappers.end());
    }
  }

  void check_declarations() {
    std::unique_ptr<FileLock> in_use;
    for (CheckedModule& module : modules_) {
      if (!module.fingerprint || !module.target) continue;
      check_declaration(module, [&]() -> OutcomeCheck& {
        if (!in_use) in_use = use_cache();
        return reader_.outcome_check();
      });
    }
  }

  /// A fingerprint has settled whether the sources match. They are then compiled only to explain a failing call.
  void read_sources() {
    const bool any_changed = std::any_of(modules_.begin(), modules_.end(),
                                         [](const CheckedModule& each) { return each.changed_sources.has_value(); });
    const std::vector<CallVerdict> verdicts =
        any_changed ? judge_calls(callers_, modules_) : std::vector<CallVerdict>{};
    std::vector<CheckedModule*> wanted;
    for (CheckedModule& module : modules_) {
      const auto fails = [&](const CallVerdict& each) { return each.module == &module && each.mismatch; };
      const bool explains = module.changed_sources && std::any_of(verdicts.begin(), verdicts.end(), fails);
      const bool compares = module.interface && (!module.fingerprint || explains);
      if (module.is_own && (compares || module.is_left_to_jit())) wanted.push_back(&module);
    }
    reader_.read(wanted, loader_);
    for (CheckedModule* module : wanted) {
      if (module->is_left_to_jit()) {
        module->interface = module->sources.interface;  // which is what load() will give
      } else if (module->sources.has_cuda && module->gpu_code.empty() && !module->fingerprint) {
        module->findings.push_back(warning("extension-built-without-cuda",
                                           module->name() + " holds no GPU code, although it has CUDA sources"));
      }
    }
  }

  void follow_missing_and_jit() {
    Strings names = callers_.jit_names;
    append(names, search_.binaries);
    const std::vector<JitBuild> builds =
        find_jit_builds(machine_.python, *machine_.torch, scope_.root.empty() ? std::nullopt : std::optional(names));
    Strings wanted;
    for (CheckedModule& module : modules_) {
      if (module.copy.file.empty()) module.findings.push_back(missing_module(module, callers_, machine_.python));
      append(wanted, follow_jit(module, callers_, builds, scope_.root));
    }
    append(findings_, check_jit_locks(builds, wanted));
  }

  void add(const CheckedModule& module, Finding finding, bool rebuilding_helps) {
    if (finding.severity != Severity::kNote && finding.id != "silent-jit-build") {
      append(finding.evidence, copy_lines(module));
    }
    // Sources are fetched only for a module that does not work.
    const bool has_sources =
        module.target || (finding.severity == Severity::kError && !source_to_rebuild(module).empty());
    if (rebuilding_helps && has_sources && !module.has_unknown_switches) {
      const Rebuild rebuild = plan_rebuild(module, archs_for(module), machine_);
      finding = finding.with_command(request_.command_for(rebuild));
      const bool fails = finding.severity <= request_.least_failing;
      if (fails && !has(result_.rebuilds, rebuild)) result_.rebuilds.push_back(rebuild);
    }
    findings_.push_back(std::move(finding));
  }

  /// Says how far the sources were compared, and returns the state of a module that has no error.
  std::string report_coverage(const CheckedModule& module) {
    const std::string& name = module.name();
    if (module.has_unknown_switches) return "may have been built with other switches";
    if (module.matches_fingerprint()) {
      Strings switches;
      for (const auto& entry : module.switches) switches.push_back(entry.first);
      return fmt::format("matches torch and its {} source files{}{}", module.fingerprint->sources.size(),
                         switches.empty() ? "" : ", built with " + join(switches, ", "),
                         module.is_partly_compared ? "; the rest is not checked" : "");
    }
    if (module.fingerprint) {
      add(module,
          note("not-checked", fmt::format("the sources of {} are not at hand", name))
              .with_fix("Name the project's folder: cuext verify FOLDER."),
          false);
      return "matches torch; sources not checked";
    }
    const bool compared = module.sources.interface.has_value();
    Finding finding =
        warning("no-fingerprint", fmt::format("{} has no fingerprint, so {}", name,
                                              compared ? "only its signatures were checked against the sources"
                                                       : "it was not compared with its sources"));
    if (!module.sources.problem.empty()) finding.evidence.push_back(module.sources.problem);
    // A project that was asked about by name has not passed; a library that merely is installed is not at fault.
    add(module, module.is_own ? finding : finding.as(Severity::kNote), true);
    return compared           ? "its signatures match the sources"
           : module.interface ? "loads; sources not checked"
                              : "not checked";
  }

  void report_module(const CheckedModule& module, const std::vector<CallVerdict>& verdicts) {
    for (const Finding& finding : module.findings) add(module, finding, is_cured_by_rebuilding(finding));
    const std::optional<Staleness> stale = judge_staleness(module, verdicts, search_);
    if (stale) add(module, stale->finding, stale->rebuilding_helps);
    if (module.copy.file.empty()) {
      if (!module.is_left_to_jit()) ++result_.missing;
      return;
    }

    ModuleCheck check{module.name()};
    const bool fails = has_error(module.findings) || (stale && stale->finding.severity == Severity::kError);
    const bool is_whole = module.matches_fingerprint() && !module.is_partly_compared && !module.has_unknown_switches;
    check.result = fails      ? ModuleCheck::Result::kFails
                   : is_whole ? ModuleCheck::Result::kMatches
                              : ModuleCheck::Result::kCheckedInPart;
    check.state = fails ? "does not match" : report_coverage(module);
    if (module.fingerprint) check.fingerprint = module.binary.fingerprint;
    check.compared = module.fingerprint && module.target ? "fingerprint" : module.sources.interface ? "signatures" : "";
    check.gpu_code = module.gpu_code;
    check.copies.push_back({module.copy, origin_text(module.copy)});
    for (const Copy& other : module.others) check.copies.push_back({other, origin_text(other)});
    result_.modules.push_back(std::move(check));
  }

  void report_calls(const std::vector<CallVerdict>& verdicts) {
    CallCounts& counts = result_.calls;
    for (const CallVerdict& verdict : verdicts) {
      const Call& call = *verdict.call;
      if (call.is_import) continue;
      counts.checked += verdict.unresolved.empty() ? 1 : 0;
      if (verdict.unresolved.empty()) continue;
      counts.unresolved.push_back({place_of(call.file, call.line, scope_.root), verdict.callee, verdict.unresolved});
    }
    Strings unreadable;
    for (const auto& [file, problem] : callers_.unreadable) {
      unreadable.push_back(fmt::format("{}: {}", place_of(file, 0, scope_.root), problem));
    }
    if (unreadable.empty()) return;
    findings_.push_back(note("not-checked", "this Python can't parse some files, so their calls were not checked",
                             first_places(unreadable))
                            .with_fix("Correct them, if the project uses them."));
  }

  const VerifyRequest& request_;
  const Scope& scope_;
  const Machine& machine_;
  Findings& findings_;
  SourceReader reader_;
  Loader loader_;
  std::vector<CheckedModule> modules_;
  CallerSearch search_;
  Callers callers_;
  VerifyResult result_;
};

}  // namespace

VerifyResult run_verification(const VerifyRequest& request, Findings& findings) {
  const Machine machine = resolve_runtime(request.tools);
  VerifyResult result = Verification(request, machine, findings).run();
  if (result.modules.empty() && request.scope.root.empty())
    findings.push_back(note("module-not-found", fmt::format("{} has no torch extension", machine.python.executable)));
  return result;
}

}  // namespace cuext
