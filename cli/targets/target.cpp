#include "cli/targets/target.hpp"

#include "cli/findings/finding.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/missing_extensions.hpp"
#include "cli/targets/submodules.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/checkout.hpp"
#include "probes/project/jit_scripts.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/storage/input.hpp"
#include "probes/storage/spelling.hpp"

namespace cuext {
namespace {

/// For a source, or a folder of them, that was named in the place of its project.
Finding with_project_above(const Finding& finding, fs::path path) {
  for (int levels = 0; levels < 3; ++levels) {
    path = path.parent_path();
    if (!build_file(path).empty()) return finding.with_fix(fmt::format("Did you mean {}?", path));
  }
  return finding;
}

Finding no_setup(const fs::path& folder) {
  return with_project_above(
      error("no-extension",
            fmt::format("{} has no setup.py, no pyproject.toml that compiles, and no script that calls torch's load()",
                        folder)),
      folder);
}

Finding not_found(const std::string& typed) {
  const Finding finding =
      error("target-not-found",
            fmt::format("'{}' is {}", redacted(typed), is_file(typed) ? "a file, not a folder" : "not a folder"),
            {"bundled extensions: " + join(bundled_names(), ", ")});
  if (is_file(typed)) return with_project_above(finding, real_path(typed));
  const std::optional<fs::path> meant = meant_folder(typed);
  return meant ? finding.with_fix(fmt::format("Did you mean {}?", *meant)) : finding;
}

/// For a folder that is an empty submodule, or would lie in one.
void refuse_empty_submodule(const fs::path& folder) {
  std::vector<EmptySubmodule> empty = empty_submodules(folder);
  std::erase_if(empty, [&](const EmptySubmodule& each) { return !is_within(folder, each.folder); });
  if (!empty.empty()) throw Stop(submodule_finding(empty, Severity::kError));
}

bool declares_extensions(const fs::path& file) {
  if (file.filename() == "setup.py" || file.filename() == "pyproject.toml" || calls_jit(file)) return true;
  const fs::path folder = real_path(fs::absolute(file).parent_path());
  if (build_file(folder) == file.filename()) return true;
  return file.extension() == ".py" && has(jit_scripts_under(folder)[folder], file.filename().string());
}

std::optional<std::string> setup_text(const fs::path& folder) {
  const fs::path file = folder / (is_file(folder / "setup.py") ? "setup.py" : build_file(folder));
  return file.extension() == ".py" && is_file(file) ? std::optional(read_source(file)) : std::nullopt;
}

}  // namespace

std::string Target::script() const {
  if (!jit_scripts.empty()) return jit_scripts[0];
  const std::string name = build_file(folder);
  return name.empty() ? "setup.py" : name;
}

std::optional<Finding> check_ffi(const fs::path& folder) {
  const Strings scripts = ffi_scripts(folder);
  if (scripts.empty()) return std::nullopt;
  return error("removed-torch-api",
               fmt::format("{} has extensions in C for torch.utils.ffi, which went with torch 1.0", folder),
               first_places(scripts))
      .with_fix(
          "No repair can help: that is torch 0.4's interface. Look for a branch or a fork for torch 1.0 or later, or "
          "rewrite the bindings with at::Tensor and torch.utils.cpp_extension; the kernels can stay.");
}

std::optional<fs::path> meant_folder(const fs::path& typed) {
  fs::path meant;
  for (const fs::path& step : typed) {
    if (step.empty()) continue;
    if (is_folder(meant / step)) {
      meant /= step;
      continue;
    }
    Strings projects = meant.empty() ? bundled_names() : Strings{};
    Strings others;
    for (const fs::path& sibling : list_folder(meant.empty() ? "." : meant)) {
      if (is_folder(sibling)) (is_file(sibling / "setup.py") ? projects : others).push_back(sibling.filename());
    }
    append(projects, others);  // of two that are as near, the first is taken
    const std::optional<std::string> name = nearest(step.string(), projects);
    if (!name) return std::nullopt;
    meant /= *name;
  }
  return meant;
}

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
  const bool is_script = is_file(typed) && declares_extensions(typed);
  fs::path folder = real_path(is_script ? fs::absolute(typed).parent_path() : fs::path(typed));
  if (!folder.has_filename()) folder = folder.parent_path();
  const bool has_setup = is_file(folder / "setup.py") || !build_file(folder).empty();
  if (!has_setup) refuse_empty_submodule(folder);
  if (!has_setup && has(bundled_names(), typed))
    return {unpack_embedded("extensions") / replace_all(typed, "-", "_"), typed};
  if (!has_setup && !is_file(folder / ".gitmodules") && project_files(folder, {".py"}).empty()) {
    require_all_extensions(folder, {}, false);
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
  if (stands_alone(folder)) return true;
  const bool has_others = !extension_folders(folder).empty() || !jit_scripts_under(folder).empty();
  if (has_others || build_file(folder) == "pyproject.toml") return true;
  const std::optional<std::string> setup = setup_text(folder);
  // A setup.py may have its extensions from another file, but hardly without a source to compile.
  return setup && !project_files(folder, {".cu", ".cpp", ".cc", ".c"}).empty() && ffi_scripts(folder).empty();
}

bool stands_alone(const fs::path& folder) {
  const bool has_setup = is_file(folder / "setup.py");
  return (has_setup && contains(*setup_text(folder), "ext_modules")) || has_native_backend(folder);
}

std::vector<Target> find_targets(const std::string& typed) {
  const Target named = resolve_target(typed);
  if (stands_alone(named.folder)) return {named};
  const std::optional<std::string> setup = setup_text(named.folder);
  std::vector<Target> targets;
  if (setup && !is_file(named.folder / "setup.py")) targets.push_back(named);
  for (const std::string& folder : extension_folders(named.folder)) targets.push_back({folder, folder, named.folder});
  // A setup.py may have its extensions from another file, whose JIT is then only the way out.
  if (!contains(setup.value_or(""), "cpp_extension")) {
    for (const auto& [folder, scripts] : jit_scripts_under(named.folder))
      targets.push_back({folder, folder, named.folder, scripts});
  }
  const auto rank = [](const Target& target) {  // of two JIT scripts with one name, the project's main one comes first
    return target.jit_scripts.empty() ? 0 : std::distance(target.folder.begin(), target.folder.end());
  };
  std::stable_sort(targets.begin(), targets.end(), [&](const Target& a, const Target& b) { return rank(a) < rank(b); });
  const bool has_pyproject = build_file(named.folder) == "pyproject.toml";
  if (const std::optional<Finding> ffi = targets.empty() && !has_pyproject ? check_ffi(named.folder) : std::nullopt)
    throw Stop(*ffi);
  if (targets.empty() && !setup && !has_pyproject) {
    require_all_extensions(named.folder, {}, false);
    throw BadInput(no_setup(named.folder));
  }
  return targets.empty() ? std::vector{named} : targets;
}

}  // namespace cuext
