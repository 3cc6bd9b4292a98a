#include "cli/targets/missing_extensions.hpp"

#include "cli/findings/progress.hpp"
#include "cli/targets/submodules.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/project/callers.hpp"
#include "probes/project/checkout.hpp"
#include "probes/storage/input.hpp"
#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

/// In lower case, and less those that the project's own files provide.
Strings foreign_imports(const fs::path& root) {
  const Strings files = python_files(root);
  Strings names = imported_names(files);
  for (const fs::path file : files) {
    std::erase(names, (file.stem() == "__init__" ? file.parent_path().filename() : file.stem()).string());
  }
  for (std::string& name : names) name = lower(name);
  return names;
}

/// The paths that the requirements, environment files and instructions in `root` give to pip.
std::vector<fs::path> paths_given_to_pip(const fs::path& root) {
  std::vector<fs::path> paths;
  for (const fs::path& file : list_folder(root)) {
    const std::string name = lower(file.filename().string());
    const bool is_list = name.starts_with("requirements") || name.starts_with("environment");
    if (!is_list && !name.starts_with("readme") && !name.starts_with("install") && !name.ends_with(".sh")) continue;
    for (const std::string& line : split(read_script(file), "\r\n")) {
      if (is_list ? trim(line).starts_with('#') : !contains(line, "pip install")) continue;
      for (const std::string& word : split(line, " \t\"'`[;")) paths.push_back((root / word / "").lexically_normal());
    }
  }
  return paths;
}

bool is_library_of(const Target& target, const EmptySubmodule& submodule) {
  if (target.folder != target.named && is_within(submodule.folder, target.folder)) return true;
  const std::string name = submodule.folder.filename();
  for (const std::string& script : target.jit_scripts.empty() ? Strings{target.script()} : target.jit_scripts) {
    for (const std::string& line : split(read_script(target.folder / script), "\r\n")) {
      if (has(split(line.substr(0, line.find('#')), "/\"'"), name)) return true;
    }
  }
  return false;
}

bool is_unrelated(const EmptySubmodule& submodule, const fs::path& root) {
  const Strings words = split(lower(submodule.folder.filename().string()), "-_. ");
  const bool is_hidden = contains("/" + submodule.folder.lexically_relative(root).string(), "/.");  // never searched
  return is_hidden || (!words.empty() && has(submodules_preset().no_extension, words.back()));
}

SubmodulesPreset read_submodules_preset(const PresetTable& file) { return {file.texts("no_extension")}; }

}  // namespace

const SubmodulesPreset& submodules_preset() {
  static const SubmodulesPreset preset = load_preset("submodules", read_submodules_preset);
  return preset;
}

std::string import_name(const EmptySubmodule& submodule) {
  return replace_all(lower(submodule.folder.filename().string()), "-", "_");
}

MissingExtensions missing_extensions(const fs::path& root, const std::vector<Target>& found) {
  std::vector<EmptySubmodule> empty = empty_submodules(root);
  std::erase_if(empty, [&](const EmptySubmodule& each) { return !is_within(each.folder, root); });
  if (empty.empty() || stands_alone(root)) return {};
  const Strings imports = foreign_imports(root);
  const std::vector<fs::path> installed = paths_given_to_pip(root);
  MissingExtensions missing;
  for (const EmptySubmodule& each : empty) {
    const bool is_library =
        std::any_of(found.begin(), found.end(), [&](const Target& target) { return is_library_of(target, each); });
    if (has(installed, each.folder / "") || (has(imports, import_name(each)) && !is_library)) {
      missing.wanted.push_back(each);
    } else if (!is_library) {
      (is_unrelated(each, root) ? missing.unrelated : missing.unknown).push_back(each);
    }
  }
  return missing;
}

void require_all_extensions(const fs::path& root, const std::vector<Target>& found, bool debugs) {
  MissingExtensions missing = missing_extensions(root, found);
  append(missing.wanted, missing.unknown);
  if (missing.wanted.empty()) {
    for (const EmptySubmodule& each : missing.unrelated)
      progress(printable(fmt::format("the submodule {} is empty; by its name, it is no extension", each.folder)));
    return;
  }
  Finding finding = submodule_finding(missing.wanted, Severity::kError);
  Strings others;
  for (const Target& target : found) {
    if (debugs) others.emplace_back("--project");
    // Named by its script, the root is not searched for empty submodules.
    others.push_back(target.folder == root ? root / target.script() : target.folder);
  }
  finding.evidence.push_back(others.empty() ? "it may hold an extension"
                                            : "it may hold an extension; to do without it, name the others: " +
                                                  shell_join(others));
  throw Stop(finding);
}

}  // namespace cuext
