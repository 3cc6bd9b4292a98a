#include "cli/build/backends/external.hpp"

#include <utility>

#include "cli/build/external_inputs.hpp"
#include "cli/build/lock_inputs.hpp"
#include "cli/build/outcome.hpp"
#include "cli/build/outside_files.hpp"
#include "cli/build/plan.hpp"
#include "cli/build/project.hpp"
#include "cli/compile/link.hpp"
#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "cli/launcher/hooks.hpp"
#include "cli/launcher/settings.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/repair/cmake_repairs.hpp"
#include "cli/repair/flag_repairs.hpp"
#include "cli/targets/submodules.hpp"
#include "cli/toolchain/exports.hpp"
#include "probes/log/first_error.hpp"
#include "probes/platform/edits.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/view.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

bool is_cmake_file(const fs::path& file) { return file.filename() == "CMakeLists.txt" || file.extension() == ".cmake"; }

Finding explain(const RecipeFailure& failure, const Project& project) {
  const std::string summary =
      fmt::format("the build of {} failed{}", project.target.folder, error_count_text(failure.output));
  if (failure.kind == RecipeFailure::Kind::kUnsupported)
    return error("setup-unsupported", summary + ": " + failure.message);
  const std::string output = failure.output.substr(0, failure.output.rfind("Traceback (most recent call last)"));
  const size_t cmake = output.find("CMake Error");
  Strings evidence = first_error(output);
  if (!states_error(evidence.empty() ? "" : evidence[0])) {
    evidence = split(cmake == std::string::npos ? failure.message : output.substr(cmake), "\n");
    evidence.resize(std::min<size_t>(evidence.size(), 4));
  }
  const std::string first = join(evidence, "\n");  // later errors may be its effects
  const char* id = !evidence.empty() && states_error(evidence[0]) ? "compile-failed" : "setup-failed";
  for (std::string& line : evidence) {  // the launcher gives compilers paths from their build folder
    for (const fs::path& folder : {project.stage.project, project_link(project.scratch.path())}) {
      const std::string staged = "../" + folder.lexically_relative(project.scratch.path()).string();
      if (const size_t at = line.find(staged); line.starts_with("../") && at != std::string::npos)
        line = project.target.folder.string() + line.substr(at + staged.size());
    }
  }
  evidence.push_back(full_log(failure.output));
  return explained(error(id, summary, evidence), first);
}

/// True if the build read the user's own text of `name`, which the user may have edited since.
bool is_users_file(const Project& project, const fs::path& name) {
  const fs::path staged = project.stage.project / name;
  const auto copied = project.stage.stamps.find(name);
  return (copied != project.stage.stamps.end() && copied->second == file_stamp(staged)) ||
         same_file(staged, project.target.folder / name);
}

/// The launcher's entries, with paths from the project; without those for CMake's own trial programs.
/// Adds all that each has read to `read`.
std::vector<CompileRecord> read_compile_records(const Project& project, std::vector<Dependencies>& read) {
  std::vector<CompileRecord> entries;
  const fs::path& root = project.stage.project;
  for (const fs::path& file : list_folder(compile_record_folder(project.scratch.path()))) {
    CompileRecord entry = read_json(file);
    const bool is_scratch =
        is_within(entry.source, project.scratch.path()) && !is_within(entry.source, project.stage.root);
    if (is_scratch || is_file(fs::path(entry.source).replace_filename("CMakeGenericSystem.cmake"))) continue;
    entry.source = fs::path(entry.source).lexically_relative(root);
    FileHashes files;
    read.push_back(std::exchange(entry.system, {}));
    read.back().contents = entry.files;
    for (const auto& [path, hash] : entry.files) {
      const fs::path name = fs::path(path).lexically_relative(root);
      if (!is_within(path, project.stage.root)) continue;
      if (const auto repair = project.repairs.find(name); repair != project.repairs.end()) {
        if (!repair->second.is_new) files[name] = sha256(repair->second.before);
      } else if (is_users_file(project, name) || sha256_file(project.target.folder / name) == hash) {
        files[name] = hash;
      }
    }
    entry.files = files;
    entries.push_back(std::move(entry));
  }
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.source < b.source; });
  return entries;
}

Stop changed_meanwhile(const std::string& file) {
  return Stop(error("stale-binary", file + " changed during the build").with_fix("Build again."));
}

/// What the programs read that don't pass through the launcher. Their temporary files have gone by now.
Dependencies read_past_launcher(const Project& project) {
  Dependencies read;
  const fs::path scratch = real_path(project.scratch.path());
  for (const std::string& named : linker_and_c_inputs(project.stage)) {
    const std::string file = is_within(named, scratch) ? real_path(named).string() : tidy_path("/", named);
    if (is_file(file) && !is_within(file, scratch) && !is_system_state(file)) read.stamps[file] = file_stamp(file);
  }
  return read;
}

/// Sorts what the build read outside the stage: the checkout's files, the user's others, and those of packages.
void add_files_elsewhere(const Project& project, const std::vector<Dependencies>& read, const BuildContext& context,
                         const EditWatch& watch, FileHashes& sources, BuiltModule& module) {
  std::vector<const Dependencies*> records;
  records.reserve(read.size());
  for (const Dependencies& each : read) records.push_back(&each);
  const Python& python = context.machine.python;
  module.packages = package_files(without_toolchain(records, toolchain_folders(python, context.pairing.toolkit)));
  std::erase_if(module.packages.hashes, [&](const auto& entry) {
    const auto& [file, hash] = entry;
    if (is_within(file, project.scratch.path())) return true;
    if (hash.empty() || watch.saw(file)) throw changed_meanwhile(file);
    if (!is_users_own(file, python)) return false;
    if (is_within(file, project.stage.checkout)) {
      sources.emplace(fs::path(file).lexically_relative(project.stage.original), hash);
    } else {
      module.outside[file] = hash;
    }
    return true;
  });
}

/// The pairing, with the archs that the project's setup.py lists if nothing has requested any.
Pairing with_listed_archs(Pairing pairing, const Recipe& recipe) {
  if (!pairing.default_archs || recipe.extensions.empty()) return pairing;
  Findings unheard;  // the launcher names what it drops
  const Archs listed = drop_archs(parse_archs_if_any(recipe.extensions[0].arch_list), pairing.toolkit, "", unheard);
  if (!listed.empty()) pairing.archs = listed;
  return pairing;
}

/// Replaces `project.recipe` with what the build made.
void run_through_launcher(Project& project, const BuildContext& context, const Pairing& pairing) {
  const Machine& machine = context.machine;
  const BuildChoices& choices = context.request.choices;
  const int jobs = context.request.job_count(machine.host, kMemoryWithFullHeaders);
  RecipeRequest request = project.request;
  make_link(project.stage.project, project_link(project.scratch.path()));
  Environment exports = exports_for(machine, pairing, jobs, true);
  add_launcher(exports, machine, pairing, choices, jobs, project.scratch.path());
  for (const char* name : {"Python_ROOT_DIR", "Python3_ROOT_DIR"}) exports[name] = machine.python.prefix;
  if (!env_var_if_set("CMAKE_TOOLCHAIN_FILE")) {  // CMake's own RPATH would name the stage, and torch's folder
    const fs::path file = project.scratch.path() / "toolchain.cmake";
    write_file(file, fmt::format("set({} ON)\n{}",
                                 choices.portable ? "CMAKE_BUILD_WITH_INSTALL_RPATH" : "CMAKE_BUILD_RPATH_USE_ORIGIN",
                                 embedded_file("presets/cmake/native_archs.cmake")));
    exports["CMAKE_TOOLCHAIN_FILE"] = file;
  }
  exports.merge(request.env);
  request.env = exports;

  progress(fmt::format("running the own build of {}", project.target.folder));
  StatusLine status;
  const auto result =
      run_own_build(project.stage, machine.python, request, [&] { status.show("the project's own build"); });
  project.check_refused_programs();
  if (const auto* failure = std::get_if<RecipeFailure>(&result)) throw Stop(explain(*failure, project));
  project.recipe = std::get<Recipe>(result);
}

class ExternalBackend : public Backend {
 public:
  /// Its setup.py names modules, and gives cuext no source of theirs to compile.
  bool detect(const Project& project) const override {
    const std::vector<Extension>& extensions = project.recipe.extensions;
    return !extensions.empty() && extensions[0].sources.empty();
  }

  /// The names are all that can be known without building.
  void describe(Project& /*project*/, const Python& /*python*/) const override {}

  /// Any source may be compiled, for any of its modules.
  ModuleFiles source_files(const Project& project) const override {
    Strings files = external_files(project.stage);
    std::erase_if(files, [](const fs::path& file) { return !is_header(file) && !is_source(file); });
    return {{project.recipe.extensions.at(0).name, {files.begin(), files.end()}}};
  }

  bool needs(const Project& project, const EmptySubmodule& submodule) const override {
    return cmake_needs(project.stage.original, submodule);
  }

  Findings check_tools(const Project& project, const Machine& machine) const override {
    const auto names_cmake = [&](const std::string& script) {
      return contains(lower(read_script(project.stage.project / script)), "cmake");
    };
    const Strings& scripts = project.recipe.scripts;
    const std::optional<Finding> missing = check_cmake(machine);
    return missing && std::any_of(scripts.begin(), scripts.end(), names_cmake) ? Findings{*missing} : Findings{};
  }

  std::vector<ModulePlan> plan(const Project& /*project*/, const BuildContext& /*context*/,
                               Findings& /*findings*/) const override {
    return {};
  }

  std::map<std::string, Fingerprint> expected_inputs(const Project& project,
                                                     std::span<const ModulePlan> /*plans*/) const override {
    return {{project.recipe.name, expected_external_inputs(project.recipe, project.stage)}};
  }

  std::vector<BuiltModule> build(Project& project, std::vector<BuiltModule> compiled, const BuildContext& context,
                                 Findings& findings) const override;
};

std::vector<BuiltModule> ExternalBackend::build(Project& project, std::vector<BuiltModule> /*compiled*/,
                                                const BuildContext& context, Findings& findings) const {
  const Machine& machine = context.machine;
  const BuildChoices& choices = context.request.choices;
  const Pairing pairing = with_listed_archs(context.pairing, project.recipe);
  const std::string described_name = project.recipe.extensions.at(0).name;
  Findings repairs;
  if (auto finding = choices.repair ? check_cmake_minimum(project.stage, machine) : std::nullopt)
    repairs.push_back(*finding);
  const EditWatch watch;
  run_through_launcher(project, context, pairing);

  FileHashes sources;
  Archs archs;
  BuiltModule common{.binary = "", .fingerprint = "", .units = {}, .cached = true};
  std::vector<Dependencies> read;
  for (CompileRecord& entry : read_compile_records(project, read)) {
    for (const auto& [file, hash] : entry.files) {
      if (sources.emplace(file, hash).first->second != hash) throw changed_meanwhile(file);
    }
    append(archs, entry.archs);
    if (!entry.reason.empty()) common.reasons[entry.source] = entry.reason;
    for (Finding& finding : entry.findings) {
      if (std::any_of(repairs.begin(), repairs.end(), [&](const Finding& other) { return other.id == finding.id; }))
        continue;
      if (finding.summary.starts_with("../")) finding.summary.replace(0, finding.summary.find(entry.source + " "), "");
      repairs.push_back(finding);
    }
  }
  SourceRepairs of_compiled = project.repairs;
  std::erase_if(of_compiled, [&](const auto& repair) { return !sources.contains(repair.first); });
  append(repairs, findings_of(of_compiled, described_name));
  common.cached = common.reasons.empty() && !sources.empty();
  read.push_back(read_past_launcher(project));
  add_files_elsewhere(project, read, context, watch, sources, common);
  for (const std::string& file : project.stage.names()) {
    if (has(project.recipe.scripts, file) || is_cmake_file(file))
      sources[file] =
          sha256_file((is_users_file(project, file) ? project.stage.project : project.target.folder) / file);
  }
  std::vector<BuiltModule> modules;
  for (const Extension& extension : project.recipe.extensions) {
    Fingerprint fingerprint = start_fingerprint(extension, merged(archs), machine, pairing);
    fingerprint.sources = sources;
    fingerprint.provenance["build"] = "own";
    fingerprint.provenance.merge(choice_lines(choices));
    add_external_inputs(fingerprint, project.recipe, project.stage, common.outside);
    add_package_line(fingerprint, common.packages);
    for (const Finding& finding : repairs) {
      if (finding.id != "compiler-out-of-memory") fingerprint.provenance["repair " + finding.id] = "applied";
    }
    BuiltModule& module = modules.emplace_back(common);
    module.fingerprint = fingerprint.text();
    module.switches = external_switches(fingerprint);
    module.binary = with_note(project.recipe.payload.at(extension.file), kFingerprintNote, module.fingerprint,
                              pairing.compiler.path);
  }
  append(findings, repairs);
  return modules;
}

}  // namespace

const Backend& external_backend() {
  static const ExternalBackend backend;
  return backend;
}

}  // namespace cuext
