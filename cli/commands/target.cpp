#include "cli/commands/target.hpp"

#include "cli/report/finding.hpp"
#include "probes/project/checkout.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/files.hpp"

namespace cuext {
namespace {

Finding no_setup(const fs::path& folder) {
  return error("no-extension", fmt::format("{} has no setup.py, and no script that calls torch's load()", folder));
}

Finding not_found(const std::string& typed) {
  const Finding finding = error(
      "target-not-found", fmt::format("'{}' is {}", typed, is_file(typed) ? "a file, not a folder" : "not a folder"),
      {"bundled extensions: " + join(bundled_names(), ", ")});
  const fs::path parent = fs::path(typed).parent_path();
  Strings choices = parent.empty() ? bundled_names() : Strings{};
  for (const fs::path& sibling : list_folder(parent.empty() ? "." : parent)) {
    if (is_file(sibling / "setup.py")) choices.push_back(sibling.filename());
  }
  const std::optional<std::string> meant = nearest(fs::path(typed).filename().string(), choices);
  return meant ? finding.with_fix(fmt::format("Did you mean {}?", parent / *meant)) : finding;
}

}  // namespace

Strings bundled_names() {
  Strings names;
  for (const EmbeddedFile& file : embedded_files()) {
    const Strings parts = split(file.name, "/");
    if (parts.size() == 3 && parts[0] == "extensions" && parts[2] == "setup.py") {
      names.push_back(replace_all(parts[1], "_", "-"));
    }
  }
  return names;
}

Target resolve_target(const std::string& typed) {
  if (typed.empty()) throw BadInput(error("target-not-found", "the target is empty"));
  const bool is_script = is_file(typed) && (fs::path(typed).filename() == "setup.py" || calls_jit(typed));
  fs::path folder = real_path(is_script ? fs::absolute(typed).parent_path() : fs::path(typed));
  if (!folder.has_filename()) folder = folder.parent_path();
  const bool has_setup = is_file(folder / "setup.py");
  if (!has_setup && has(bundled_names(), typed))
    return {unpack_embedded("extensions") / replace_all(typed, "-", "_"), typed};
  if (!has_setup && !is_file(folder / ".gitmodules") && project_files(folder, {".py"}).empty()) {
    throw BadInput(is_folder(folder) ? no_setup(folder) : not_found(typed));
  }
  if (Json::parse(to_text(folder.string())) != folder.string()) {
    throw BadInput(error("target-not-found", fmt::format("the path {} is not UTF-8", folder))
                       .with_fix("Rename the folder, or copy the project elsewhere."));
  }
  return {folder, folder};
}

bool builds_extensions(const std::string& typed) {
  const fs::path folder = resolve_target(typed).folder;
  // A setup.py may have its extensions from another file, but hardly without a source to compile.
  if (const std::optional<std::string> setup = read_file(folder / "setup.py")) {
    if (contains(*setup, "ext_modules") || !project_files(folder, {".cu", ".cpp", ".cc", ".c"}).empty()) return true;
  }
  return !extension_folders(folder).empty() || !jit_folders(folder).empty();
}

std::vector<Target> find_targets(const std::string& typed) {
  const Target named = resolve_target(typed);
  const std::optional<std::string> setup = read_file(named.folder / "setup.py");
  if (setup && contains(*setup, "ext_modules")) return {named};
  std::vector<Target> targets;
  for (const std::string& folder : extension_folders(named.folder)) targets.push_back({folder, folder, named.folder});
  // A setup.py may have its extensions from another file, whose JIT is then only the way out.
  for (const std::string& folder : setup&& contains(*setup, "cpp_extension") ? Strings{} : jit_folders(named.folder)) {
    targets.push_back({folder, folder, named.folder, jit_scripts(folder)});
  }
  if (targets.empty() && !setup) throw BadInput(no_setup(named.folder));
  return targets.empty() ? std::vector{named} : targets;
}

}  // namespace cuext
