#include "cli/commands/build.hpp"

#include <future>

#include "cli/alias/rivals.hpp"
#include "cli/commands/aliases.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/full_disk.hpp"
#include "cli/commands/twice.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/pairing/targets.hpp"
#include "cli/prebuilt/choose.hpp"
#include "cli/verify/winner.hpp"
#include "cli/wheel/install.hpp"
#include "cli/wheel/wheel.hpp"
#include "probes/binary/elf.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/space.hpp"

namespace cuext {
namespace {

/// Warns where `import`, from here, would not reach what was just installed in `root`.
void check_reachable(const Tree& tree, const fs::path& root, const Python& python, Findings& findings) {
  const Strings folders = {fs::current_path()};
  for (const Lookup& lookup : locate_modules(python, {tree.receipt.modules, folders}).lookups) {
    const Winner winner = find_winner(lookup, folders);
    append(findings, winner.findings);
    const Strings& binaries = tree.binaries;
    const auto is_ours = [&](const std::string& file) { return sha256_file(root / file) == sha256_file(winner.file); };
    if (std::any_of(binaries.begin(), binaries.end(), is_ours)) continue;
    const fs::path& first = winner.file.empty() ? lookup.installed.package : winner.file;
    findings.push_back(
        warning("module-shadowed", fmt::format("{} is installed in {}, but Python finds {} first", lookup.name, root,
                                               first.empty() ? "something else" : first)));
  }
}

/// A delivery that ran out of room would leave new files among old ones, so it does not start.
void check_room(const Tree& tree, const fs::path& folder, const std::string& advice) {
  const FileHashes& files = tree.receipt.files;
  const auto is_there = [&](const auto& file) {
    return !tree.is_importable(file.first) || sha256_file(folder / file.first) == file.second;
  };
  std::uintmax_t bytes = 0;
  for (const auto& file : files) {  // a script also gets its bytecode
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(tree.root / file.first, absent);
    if (!absent) bytes += size * (file.first.ends_with(".py") ? 3 : 1);
  }
  try {
    require_space(folder, bytes, 2 * files.size());
  } catch (const fs::filesystem_error&) {
    if (!std::all_of(files.begin(), files.end(), is_there)) throw Stop(full_disk(folder, advice));
  }
}

/// Returns the folder from which the report's paths are importable.
fs::path deliver(const Tree& tree, const Options& options, const Python& python, Findings& findings) {
  if (options.out) check_room(tree, *options.out, "give --out a folder on another disk");
  if (options.install && !python.install_dirs.empty()) check_room(tree, python.install_dirs[0], "use --out");
  if (options.out) copy_out(tree, *options.out);
  if (options.install) {
    fs::path root = install(tree, python);
    check_reachable(tree, root, python, findings);
    return root;
  }
  if (options.out) return *options.out;
  fs::path kept = cache_folder("trees") / sha256(to_text(tree.receipt)).substr(0, 16);
  copy_out(tree, kept);
  mark_used(kept);
  return kept;
}

/// Makes --out absolute. Throws BadInput if it can't be written in.
void settle_out(Options& options) {
  fs::path existing = real_path(*options.out);
  options.out = existing.has_filename() ? existing : existing.parent_path();
  while (!is_folder(existing) && !is_file(existing)) existing = existing.parent_path();
  if (is_file(existing) || !ensure_writable_folder(existing)) {
    throw BadInput(error("io-error", fmt::format("--out: can't write in {}", existing))
                       .with_fix("Give --out a folder that you can write in."));
  }
}

/// Refuses before the long part what would otherwise fail after it.
void check_destination(Options& options, const Python& python) {
  if (options.install) installer_for(python);
  if (options.out) settle_out(options);
  if (options.portable) return;
  for (const auto& entry : options.aliases) check_alias_room(entry.second, options.out, options.install, python);
}

bool is_same_choice(const Pairing& a, const Pairing& b) {
  return a.toolkit.nvcc == b.toolkit.nvcc && a.compiler.path == b.compiler.path && a.archs == b.archs;
}

/// Delivers the targets that have a wheel, and leaves the others in `targets`. It looks for no compiler.
void deliver_prebuilt(std::vector<Target>& targets, Options& options, Report& report) {
  if (options.from) options.tools.driver = load_facts(*options.from).machine.driver;
  Machine machine = probe_runtime(options.tools);
  machine.host = probe_host();
  if (const std::optional<Finding> problem = check_runtime(machine)) throw Stop(*problem);
  check_destination(options, machine.python);
  const bool is_named = options.archs && options.archs->origin.kind == Origin::Kind::kNamed;
  Archs archs = is_named ? parse_named_archs(*options.archs, machine.driver) : visible_archs(machine.driver);
  if (archs.empty() && options.archs) archs = parse_archs_if_any(options.archs->value);
  const Shelf shelf(*options.prebuilt, machine.python, report.findings);
  std::erase_if(targets, [&](const Target& target) {
    const TempFolder scratch = make_scratch();
    std::optional<Tree> tree = choose_prebuilt(shelf, {target.folder, machine, archs}, scratch.path(), report.findings);
    if (!tree) return false;
    if (report.exit_status(options.strict) != 0) return true;
    set_source(*tree, target.source);
    check_alias_of(target, *tree, options);
    if (options.out) check_out(*tree, *options.out);
    const fs::path root = deliver(*tree, options, machine.python, report.findings);
    for (const std::string& name : tree->receipt.modules) {
      const std::string file = module_file(*tree, name);
      const std::string fingerprint = read_binary(root / file).fingerprint.value_or("");
      const std::string state =
          fmt::format("taken from the wheel {}{}", tree->stem, options.install ? ", and installed" : "");
      report.modules.push_back({name, root / file, sha256(fingerprint), true, state, split(fingerprint, "\n"),
                                std::map<std::string, std::string>{}});
    }
    deliver_alias_of(target, options, machine.python, report);
    return true;
  });
}

}  // namespace

bool prepare_build(Survey& survey, Options& options, Report& report) {
  const Machine& machine = survey.machine;
  if (const std::optional<Finding> problem = check_runtime(machine)) throw Stop(*problem);
  check_destination(options, machine.python);
  if (options.fetch_toolchain && options.lock) survey.fetch_locked(*options.lock, options.tools);
  if (options.fetch_toolchain) survey.fetch_lacking(options.tools);
  if (options.lock) {
    survey.prefer_locked(*options.lock);
  } else if (options.portable || options.writes_lock) {
    survey.prefer_portable(options.tools, options.fetch_toolchain);
  }
  if (options.portable) survey.default_to_torchs_archs();
  survey.report_pairing(report, true);
  append(report.findings, check_build_tools(machine));
  append(report.findings, check_packages(machine, {"builds"}));
  return !has_error(report.findings);
}

void report_modules(const BuildResult& result, const fs::path& root, const char* fate, Report& report) {
  for (size_t i = 0; i < result.modules.size(); ++i) {
    const Extension& extension = result.project->recipe.extensions[i];
    const BuiltModule& module = result.modules[i];
    report.modules.push_back({extension.name, root / extension.file, sha256(module.fingerprint), module.cached,
                              fmt::format("{}{}", module.cached ? "taken from the cache" : "built", fate),
                              split(module.fingerprint, "\n"), module.reasons});
  }
}

std::vector<Delivered> build_and_deliver(Building& building, const Options& options, const Machine& machine,
                                         Report& report) {
  const std::vector<BuildResult> results = building.run();
  for (const BuildResult& result : results) {
    check_alias_of(result.project->target, result.tree, options);
    if (options.check_reproducible) check_reproducible(result, {}, options, machine, report);
  }
  if (report.reproducible == false) return {};
  std::vector<Delivered> delivered;
  for (const BuildResult& result : results) {
    const fs::path root = deliver(result.tree, options, machine.python, report.findings);
    delivered.push_back({result.project->target.folder, root, result.project->recipe.extensions});
    report_modules(result, root, options.install ? ", and installed" : "", report);
    deliver_alias_of(result.project->target, options, machine.python, report);
  }
  return delivered;
}

void with_cache(const Options& options, const Report& report, const std::function<void()>& work) {
  const std::uintmax_t limit = build_choices(options).cache_limit;
  std::unique_ptr<FileLock> in_use = use_cache();
  work();
  in_use.reset();
  const auto is_new = [](const ModuleReport& module) { return !module.cached; };
  if (std::any_of(report.modules.begin(), report.modules.end(), is_new)) trim_cache(limit, true);
}

void build(Options& options, Report& report) {
  std::vector<Target> targets = load_targets(options);
  if (options.flavor && !options.install && !options.out) {
    throw BadInput(error("usage", "--as needs --install or --out").with_fix("Add one, to say where the alias goes."));
  }
  with_cache(options, report, [&] {
    if (options.prebuilt) deliver_prebuilt(targets, options, report);
    if (targets.empty()) return;
    // A first build reads the recipes beside the trial compile and torch's import, which take as long.
    std::optional<Pairing> likely;
    std::future<Projects> early;
    Survey survey(options, [&](const Machine& so_far, const Pairing& pairing) {
      likely = pairing;
      early = std::async(std::launch::async, read_projects, targets, options, so_far, pairing);
    });
    if (!prepare_build(survey, options, report)) return;
    const Machine& machine = survey.machine;
    const bool guessed_right = likely && is_same_choice(*likely, *report.pairing);
    Building building(guessed_right ? early.get() : read_projects(targets, options, machine, *report.pairing), options,
                      machine, report);
    if (options.print_patch) {
      report.patch = building.patch(options.targets.size() == 1 ? targets[0].named : fs::current_path());
    } else {
      build_and_deliver(building, options, machine, report);
    }
  });
}

void build_for_jit(Options& options, Report& report) {
  const Json request = read_json(options.targets.at(0));
  const fs::path folder = request.at("project").get<std::string>();
  with_cache(options, report, [&] {
    Survey survey(options);
    if (!prepare_build(survey, options, report)) return;
    Projects projects;
    projects.emplace_back(Target{folder, folder, folder, request.at("scripts")},
                          request.at("extension").get<Extension>());
    Building building(std::move(projects), options, survey.machine, report);
    build_and_deliver(building, options, survey.machine, report);
  });
}

}  // namespace cuext
