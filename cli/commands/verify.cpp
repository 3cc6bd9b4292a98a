#include "cli/builder/plan.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/project.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/pairing/targets.hpp"
#include "cli/verify/compare.hpp"
#include "cli/verify/winner.hpp"
#include "probes/binary/elf.hpp"
#include "probes/binary/receipt.hpp"
#include "probes/support/hash.hpp"
#include "probes/toolchain/places.hpp"

namespace cuext {
namespace {

class Verifier {
 public:
  Verifier(const Options& options, const Machine& machine, Report& report)
      : options_(options), machine_(machine), report_(report), folders_{fs::current_path()} {
    const bool named = options.archs && options.archs->origin.kind == Origin::Kind::kNamed;
    gpus_ = named ? parse_named_archs(*options.archs, machine.driver) : visible_archs(machine.driver);
  }

  void check_project(const Target& target) {
    if (target.source == target.folder && !has(folders_, target.source)) folders_.push_back(target.folder);
    for (const Lookup& lookup : locate_modules(machine_.python, module_names(target), folders_)) {
      const Winner winner = find_winner(lookup, folders_);
      if (winner.file.empty()) {
        report_.findings.push_back(not_found(lookup).with_command(rebuild_command(target, {})));
        continue;
      }
      append(report_.findings, winner.findings);
      check_binary(lookup, winner.file, read_binary(winner.file), target);
    }
  }

  void check_environment() {
    const std::vector<FoundReceipt> receipts = all_receipts();
    for (const Lookup& lookup : locate_modules(machine_.python, std::nullopt, folders_)) {
      const fs::path file = find_winner(lookup, folders_).file;
      const Binary binary = read_binary(file);
      const auto wrote_it = [&](const FoundReceipt& found) {
        return has(found.receipt.modules, lookup.name) &&
               found.receipt.files.contains(file.lexically_relative(found.root()));
      };
      const auto receipt = std::find_if(receipts.begin(), receipts.end(), wrote_it);
      if (receipt == receipts.end() && !binary.links_torch() && !binary.note) continue;
      check_binary(lookup, file, binary, receipt == receipts.end() ? std::nullopt : source_of(receipt->receipt));
    }
    if (report_.modules.empty()) {
      report_.findings.push_back(
          note("module-not-found", fmt::format("{} has no torch extension", machine_.python.executable)));
    }
  }

  void finish() {
    if (!unchecked_gpu_code_) return;
    report_.findings.push_back(
        note("no-gpu", "no GPU is visible, so the archs were not checked", {machine_.driver.problem})
            .with_fix("To check for a particular GPU, give its compute capability with --arch."));
  }

 private:
  std::vector<FoundReceipt> all_receipts() const {
    Strings folders = folders_;
    append(folders, machine_.python.path);
    return find_receipts(folders);
  }

  /// From the receipt of the latest build if there is one, since that runs none of the project's code.
  Strings module_names(const Target& target) const {
    std::optional<FoundReceipt> newest;
    for (const FoundReceipt& found : all_receipts()) {
      if (found.receipt.source != target.source) continue;
      if (!newest || fs::last_write_time(found.file) > fs::last_write_time(newest->file)) newest = found;
    }
    if (newest) return newest->receipt.modules;
    Machine machine = machine_;
    machine.toolkits = probe_toolkits(options_.tools.nvcc, tool_places(machine.python));
    const Project project(target, options_, machine, std::nullopt);
    Strings names;
    for (const Extension& extension : project.recipe.extensions) names.push_back(extension.name);
    return names;
  }

  static std::optional<Target> source_of(const Receipt& receipt) {
    try {
      return resolve_target(receipt.source);
    } catch (const BadInput&) {  // moved or deleted since
      return std::nullopt;
    }
  }

  /// The command that replaces `file`, where it lies; or with no file, that installs the project.
  Strings rebuild_command(const Target& target, const fs::path& file, const std::string& module = "") const {
    fs::path root = file;
    for (size_t depth = split(module, ".").size(); depth > 0; --depth) root = root.parent_path();
    const Strings& installed = machine_.python.install_dirs;
    const bool install =
        file.empty() || std::any_of(installed.begin(), installed.end(),
                                    [&](const std::string& folder) { return same_file(folder, root); });
    Strings command = {"cuext", "build", target.source, "--python", machine_.python.executable};
    append(command, install ? Strings{"--install"} : Strings{"--out", root});
    if (options_.archs && options_.archs->origin.kind == Origin::Kind::kNamed) {
      append(command, {"--arch", options_.archs->value});
    }
    return command;
  }

  Finding not_found(const Lookup& lookup) const {
    Strings evidence;
    if (!lookup.installed.file.empty()) evidence.push_back(fmt::format("the import loads {}", lookup.installed.file));
    if (!lookup.installed.package.empty()) evidence.push_back(fmt::format("{} has none", lookup.installed.package));
    for (const std::string& copy : lookup.copies) {
      if (copy != lookup.installed.file) evidence.push_back("hidden by that: " + copy);
    }
    return error("module-not-found", fmt::format("{} finds no binary for {}", machine_.python.executable, lookup.name),
                 evidence);
  }

  Findings compare(ModuleReport& module, const Fingerprint& built, const std::optional<Target>& target) {
    FingerprintPart now;
    for (const auto& [file, hash] : built.sources) now[file] = target ? sha256_file(target->folder / file) : hash;
    Findings findings;
    for (const std::optional<Finding>& finding :
         {compare_sources(module.name, built, now), compare_abi(module.name, built, environment_abi(machine_)),
          compare_archs(module.name, built, gpus_)}) {
      if (finding) findings.push_back(*finding);
    }
    unchecked_gpu_code_ = unchecked_gpu_code_ || (gpus_.empty() && built.abi.contains("archs"));
    if (!findings.empty()) {
      module.state = "does not match";
    } else if (target) {
      module.state = fmt::format("matches torch and its {} source files", built.sources.size());
    } else {
      module.state = "matches torch; sources not checked";
      findings.push_back(note("not-checked", fmt::format("the sources of {} are not at hand", module.name))
                             .with_fix("Name the project's folder: cuext verify FOLDER."));
    }
    return findings;
  }

  void check_binary(const Lookup& lookup, const fs::path& file, const Binary& binary,
                    const std::optional<Target>& target) {
    ModuleReport module{lookup.name, file, std::nullopt, false, "not checked", {}};
    Findings findings;
    try {
      if (!binary.problem.empty()) throw std::invalid_argument(binary.problem);
      if (binary.note) {
        findings = compare(module, Fingerprint::parse(*binary.note), target);
        module.fingerprint = sha256(*binary.note);
        module.inputs = split(*binary.note, "\n");
      } else {
        // A project that was asked about by name has not passed; a library that merely is installed is not at fault.
        findings = {warning("no-fingerprint", lookup.name + " has no fingerprint, so it could not be checked")
                        .as(options_.targets.empty() ? Severity::kNote : Severity::kWarning)};
      }
    } catch (const std::invalid_argument& problem) {
      findings = {error("binary-unreadable", fmt::format("can't check {}: {}", lookup.name, problem.what()))};
    }
    for (Finding& finding : findings) {
      finding.evidence.push_back(fmt::format("Python loads {}", file));
      for (const std::string& copy : lookup.copies) {
        if (copy != file) finding.evidence.push_back("which hides " + copy);
      }
      report_.findings.push_back(target ? finding.with_command(rebuild_command(*target, file, lookup.name)) : finding);
    }
    report_.modules.push_back(module);
  }

  const Options& options_;
  const Machine& machine_;
  Report& report_;
  Strings folders_;  // from which programs are likely to start
  Archs gpus_;
  bool unchecked_gpu_code_ = false;
};

}  // namespace

void verify(Options& options, Report& report) {
  const std::vector<Target> targets = load_targets(options);
  const Machine machine = probe_runtime(options.tools);
  if (const std::optional<Finding> problem = check_runtime(machine)) throw Stop(*problem);
  Verifier verifier(options, machine, report);
  if (targets.empty()) verifier.check_environment();
  for (const Target& target : targets) verifier.check_project(target);
  verifier.finish();
}

}  // namespace cuext
