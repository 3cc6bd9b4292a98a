#include "cli/build/backends/external.hpp"

#include <utility>

#include "cli/build/external_inputs.hpp"
#include "cli/build/libraries.hpp"
#include "cli/build/lock_inputs.hpp"
#include "cli/build/outcome.hpp"
#include "cli/build/outside_files.hpp"
#include "cli/build/plan.hpp"
#include "cli/build/project.hpp"
#include "cli/build/requirements.hpp"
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
#include "probes/binary/stable_abi.hpp"
#include "probes/log/first_error.hpp"
#include "probes/platform/edits.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/checkout.hpp"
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
  // A project may have caught the error that left it without a module.
  if (failure.kind == RecipeFailure::Kind::kUnsupported && !states_error(join(first_error(failure.output), " ")))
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
    if (hash.empty() || (watch.saw(file) && !fetched_library_at(file))) throw changed_meanwhile(file);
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
  const RecipeRequest described = project.request;
  RecipeRequest& request = project.request;
  request.libraries = project.recipe.libraries;
  make_link(project.stage.project, project_link(project.scratch.path()));
  Environment exports = exports_for(machine, pairing, jobs, true);
  add_launcher(exports, machine, pairing, choices, jobs, project.scratch.path());
  if (request.uses_backend) {
    if (!is_file(project.stage.project / "CMakeLists.txt")) launch_named_compilers(exports, project.scratch.path());
    exports["TMPDIR"] = project.scratch.path() / "tmp";  // from its build folder, the sources are then always as far
    fs::create_directory(project.scratch.path() / "tmp");
  }
  // As for a recorded build: torch's headers need CUDA's also in an extension that does not ask for them.
  Strings headers = split_path_list(exports.contains("CPATH") ? exports["CPATH"].value_or("") : env_var("CPATH"));
  if (pairing.toolkit.include_dir != kSystemIncludeFolder) headers.push_back(pairing.toolkit.include_dir);
  exports["CPATH"] = join_path_list(headers);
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
  const auto build = [&] {
    return with_requirements(project, machine.python, [&] {
      return run_own_build(project.stage, machine.python, request, [&] { status.show("the project's own build"); });
    });
  };
  std::variant<Recipe, RecipeFailure> result;
  fetching_libraries(context, [&] {
    result =
        with_fetched_libraries(project, build, [&](const RecipeFailure& failure) { return explain(failure, project); });
  });
  request.env = described.env;
  project.check_refused_programs();
  if (const auto* failure = std::get_if<RecipeFailure>(&result)) throw Stop(explain(*failure, project));
  project.recipe = std::get<Recipe>(result);
}

/// The code and the CMake files of its libraries that lie beside the project, by their paths from it.
Strings library_files(const Project& project) {
  Strings files;
  for (const CMakeLibrary& library : project.recipe.libraries) {
    const fs::path root = (project.stage.original / library.source / "").lexically_normal().parent_path();
    for (const fs::path file :
         project_files(root, {".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".cuh", ".txt", ".cmake"})) {
      if (!is_within(file, project.stage.original) && is_external_input(file) &&
          !contains(file.string(), "CMakeFiles/"))
        files.push_back(file.lexically_relative(project.stage.original));
    }
  }
  return files;
}

void note_skipped_modules(const std::vector<Extension>& described, const Recipe& built, Findings& findings) {
  for (const Extension& extension : described) {
    const auto is_it = [&](const Extension& other) { return other.name == extension.name; };
    if (!extension.is_optional || std::any_of(built.extensions.begin(), built.extensions.end(), is_it)) continue;
    findings.push_back(warning("compile-failed", extension.name + " did not build, and is left out as optional")
                           .with_fix("To see why, take optional=True out of setup.py."));
  }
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
    append(files, library_files(project));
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
    // A backend asks for CMake as a build requirement.
    const bool needs_it = !project.request.uses_backend && (!project.recipe.libraries.empty() ||
                                                            std::any_of(scripts.begin(), scripts.end(), names_cmake));
    return missing && needs_it ? Findings{*missing} : Findings{};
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
  const std::vector<Extension> described = project.recipe.extensions;
  const Strings of_libraries = library_files(project);
  Findings repairs;
  if (auto finding = choices.repair ? check_cmake_minimum(project.stage, machine) : std::nullopt)
    repairs.push_back(*finding);
  const EditWatch watch;
  run_through_launcher(project, context, pairing);
  note_skipped_modules(described, project.recipe, findings);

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
  append(repairs, findings_of(of_compiled, described.at(0).name));
  common.cached = common.reasons.empty() && !sources.empty();
  read.push_back(read_past_launcher(project));
  add_files_elsewhere(project, read, context, watch, sources, common);
  for (const std::string& file : project.stage.names()) {
    if (has(project.recipe.scripts, file) || is_cmake_file(file))
      sources[file] =
          sha256_file((is_users_file(project, file) ? project.stage.project : project.target.folder) / file);
  }
  for (const std::string& file : of_libraries) sources.emplace(file, sha256_file(project.stage.original / file));
  std::vector<fs::path> libraries;
  for (const auto& [file, blob] : project.recipe.payload) {
    if (is_shared_object(file)) libraries.push_back(blob_path(blob));
  }

  std::vector<BuiltModule> modules;
  for (const Extension& extension : project.recipe.extensions) {
    Fingerprint fingerprint = start_fingerprint(extension, merged(archs), machine, pairing);
    fingerprint.sources = sources;
    fingerprint.provenance["build"] = "own";
    fingerprint.provenance.merge(choice_lines(choices));
    fingerprint.provenance.merge(arguments_line(project.target.arguments));
    if (keeps_to_stable_abi(fingerprint, libraries)) fingerprint.abi[kStableAbi] = "yes";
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
