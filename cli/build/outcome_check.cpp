#include "cli/build/outcome_check.hpp"

#include "cli/build/external_inputs.hpp"
#include "cli/build/outcome.hpp"
#include "cli/build/package_record.hpp"
#include "cli/build/target_gpu.hpp"
#include "probes/binary/elf.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/platform/variables.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

std::string line_of(const FingerprintPart& part, const std::string& key) {
  return part.contains(key) ? part.at(key) : "";
}

/// Many a setup.py asks nvcc for its version, and a machine that only installs wheels need have none.
fs::path toolkit_for(const Fingerprint& built) {
  for (const fs::path& root : {fs::path(env_var("CUDA_HOME")), fs::path(kDefaultCudaHome)}) {
    if (root.is_absolute() && is_program(program_under(root, "nvcc"))) return root;
  }
  const Version version = Version::parse(line_of(built.provenance, "nvcc"));
  fs::path root = plain_folder("shims") / ("nvcc-version-" + version.str());
  write_printing_script(bin_folder(root) / "nvcc",
                        fmt::format("Cuda compilation tools, release {}, V{}", version.release(), version.str()));
  return root;
}

/// Metadata names the wheel, and libraries may have lost an RPATH.
FingerprintPart packed_lines(const FileHashes& files) {
  FingerprintPart lines;
  for (const auto& [file, hash] : files) {
    const std::string top = file.substr(0, file.find('/'));
    if (!top.ends_with(".dist-info") && !top.ends_with(".data") && !is_shared_object(file))
      lines["packed " + file] = hash;
  }
  return lines;
}

OutcomeComparison compare_external(const Target& target, const Fingerprint& built,
                                   const std::optional<KeptSwitches>& kept) {
  OutcomeComparison result;
  const TempFolder scratch = make_scratch();
  KeptCopy copy(scratch.path());
  const FingerprintPart now = external_outcome(stage_project(target.folder, scratch.path() / "stage", true, {}, &copy));
  for (const auto& entry : outcome_differences(built.provenance, now)) result.differences.push_back(entry.second);
  if (!kept && built.provenance.contains(kOutsideKey))
    result.problem = "it was built from files outside the repository, whose places are not known here";
  for (const auto& [file, hash] : kept ? kept->files : FileHashes{}) {
    const std::string key = Key().add("file", file).add("hash", hash).hex();  // a library may be large
    if (recall_if_unchanged("intact", key) == true) continue;
    if (sha256_file(file) == hash) {
      remember_while_unchanged("intact", key, true, {file});
    } else {
      result.differences.push_back("changed: " + file);
    }
  }

  if (line_of(built.provenance, kArgumentsKey) != line_of(arguments_line(target.arguments), kArgumentsKey))
    result.differences.emplace_back("it was built with other arguments or config settings");
  result.switches = external_switches(built);
  const Strings were_set = external_switches_set(built);
  const Switches given = switches_now(result.switches);
  for (const std::string& name : result.switches) {
    if (!has(were_set, name)) {
      if (given.contains(name)) result.differences.push_back(name + " is set, and was not for that build");
    } else if (!kept) {
      result.problem = name + " was set for that build, to a value that is not known here";
    } else if (given.contains(name) && kept->values.contains(name) && given.at(name) != kept->values.at(name)) {
      result.differences.push_back(name + " had another value in that build");
    }
  }
  return result;
}

}  // namespace

const Project& OutcomeCheck::read(const Target& target, const Fingerprint& built, const Archs& archs, int run) {
  const std::string key =
      Key()
          .add("target", target.source)
          .add("arguments", to_text(target.arguments))
          .add("archs", arch_names(archs))
          .add("gpu", Strings{line_of(built.provenance, kShownGpuKey), line_of(built.provenance, kForWheel)})
          .add("run", std::to_string(run))
          .add("variables", whole_environment())
          .hex();
  std::unique_ptr<Project>& project = projects_[key];
  if (project) return *project;
  RecipeRequest request;
  if (std::optional<Pairing> pairing = pairing_) {
    if (!archs.empty()) pairing->archs = archs;
    request = request_for(request_, machine_, pairing);
  } else {
    request = request_without_pairing(request_, machine_, archs, toolkit_for(built));
  }
  request.repairs = !built.provenance.contains("option --no-repair");
  show_gpu_as_for(request, built, archs);
  project = std::make_unique<Project>(target, machine_.python, request);
  return *project;
}

FingerprintPart OutcomeCheck::outcome_now(const Project& project, const Fingerprint& built) const {
  FingerprintPart now;
  for (const Extension& extension : project.recipe.extensions) {
    if (extension.name == line_of(built.abi, "module")) now = outcome_of(extension, project.stage, machine_.python);
  }
  if (built.provenance.contains("declared modules")) now["declared modules"] = module_list(project.recipe);
  for (const auto& entry : built.provenance) {
    if (entry.first.starts_with("generated "))
      now[entry.first] = sha256_file(project.stage.project / entry.first.substr(entry.first.find(' ') + 1));
  }
  return now;
}

OutcomeComparison OutcomeCheck::compare(const Target& target, const Fingerprint& built,
                                        const std::optional<KeptSwitches>& kept) {
  if (target.is_bundled()) return {};  // their setup.py looks at nothing
  OutcomeComparison result;
  if (built.is_external()) {
    result = lacks_outcome(built.provenance) ? compare_earlier(target, built) : compare_external(target, built, kept);
  } else {
    const DefaultVariables variables(kept.value_or(KeptSwitches{}).values);
    result = compare_runs(
        target, built, kept && !kept->prebuilt, [&](const Project& project) { return outcome_now(project, built); },
        [&](const Lines& now) { return outcome_differences(built.provenance, now); });
  }
  const PackageComparison packages = compare_package_files(built, machine_.python.prefix);
  if (!packages.differences.empty()) append(result.differences, first_places(packages.differences));
  append(result.not_found, packages.missing);
  result.unrecorded = packages.unrecorded;
  return result;
}

OutcomeComparison OutcomeCheck::compare_packed(const Target& target, const Fingerprint& built,
                                               const FileHashes& packed) {
  if (target.is_bundled() || built.is_external()) return {};
  return compare_runs(
      target, built, false, [](const Project& project) { return packed_lines(project.recipe.payload); },
      [&](const Lines& now) { return line_differences(packed_lines(packed), now); });
}

OutcomeComparison OutcomeCheck::compare_earlier(const Target& target, const Fingerprint& built) {
  OutcomeComparison result;
  try {
    const Project& project = read(target, built, parse_archs_if_any(line_of(built.abi, "archs")), 0);
    const EarlierComparison comparison = compare_earlier_external(built, project.stage, project.recipe.switches);
    result.differences = comparison.new_files;
    result.unknown = comparison.unknown;
  } catch (const Stop& stop) {
    result.problem = stop.finding.summary;
  }
  return result;
}

OutcomeComparison OutcomeCheck::compare_runs(const Target& target, const Fingerprint& built, bool knows_places,
                                             const std::function<Lines(const Project&)>& state,
                                             const std::function<Lines(const Lines&)>& differences) {
  OutcomeComparison result;
  try {
    const Archs archs = parse_archs_if_any(line_of(built.abi, "archs"));
    const Project& project = read(target, built, archs, 0);
    result.switches = without_settings_of_the_machine(project.recipe.switches);
    const FingerprintPart first = state(project);
    const std::map<std::string, std::string> lines = differences(first);
    // A project may have overruled the archs that it was shown, and yet have gone by them.
    if (lines.empty() || (!archs.empty() && differences(state(read(target, built, {}, 0))).empty())) return result;

    const FingerprintPart second = state(read(target, built, archs, 1));
    for (const auto& [key, line] : lines) {
      const bool is_lacking = !knows_places && key.starts_with("outside ") && !first.contains(key);
      (line_of(first, key) != line_of(second, key) ? result.unsettled
       : is_lacking                                ? result.not_found
                                                   : result.differences)
          .push_back(line);
    }
  } catch (const Stop& stop) {
    result.problem = stop.finding.summary;
  }
  return result;
}

}  // namespace cuext
