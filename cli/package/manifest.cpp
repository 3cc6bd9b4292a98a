#include "cli/package/manifest.hpp"

#include <set>

#include "cli/build/external_inputs.hpp"
#include "cli/compile/module_fingerprint.hpp"
#include "probes/platform/files.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

Strings python_files_in(const fs::path& project, const Strings& packages) {
  Strings files;
  for (const fs::path package : packages) {
    for (const fs::path& file : list_folder(project / package)) {
      if (file.extension() == ".py") files.push_back(package / file.filename());
      if (is_file(file / "__init__.py")) files.push_back(package / file.filename() / "__init__.py");
    }
  }
  return files;
}

FileHashes sources_of(const WheelManifest& manifest) {
  FileHashes sources;
  for (const auto& entry : manifest.fingerprints) sources.merge(Fingerprint::parse(entry.second).sources);
  return sources;
}

}  // namespace

WheelManifest make_manifest(const Stage& stage, const Recipe& recipe, const std::vector<BuiltModule>& modules) {
  WheelManifest manifest;
  for (size_t i = 0; i < modules.size(); ++i)
    manifest.fingerprints[recipe.extensions.at(i).name] = modules[i].fingerprint;
  // setuptools does not say where it took a file from, so each is known again by its name and content.
  std::multimap<std::string, std::string> packed;
  for (const auto& [file, hash] : recipe.payload) packed.emplace(fs::path(file).filename(), hash);
  Strings files = {"pyproject.toml", "setup.cfg", "MANIFEST.in"};
  append(files, settings_files(recipe));  // which may give the version or the requirements
  for (const fs::path file : stage.names()) {
    const auto [first, end] = packed.equal_range(file.filename());
    const std::string hash = first == end ? "" : sha256_file(stage.original / file);
    const bool was_read = recipe.read.empty() || has(recipe.read, file.string());
    if (!was_read || std::none_of(first, end, [&](const auto& entry) { return entry.second == hash; })) continue;
    files.push_back(file);
    if (file.filename() == "__init__.py" && file.has_parent_path()) manifest.packages.push_back(file.parent_path());
  }
  append(files, python_files_in(stage.original, manifest.packages));
  for (const std::string& file : files) {
    if (std::string hash = sha256_file(stage.original / file); !hash.empty()) manifest.files[file] = std::move(hash);
  }
  return manifest;
}

Strings changed_files(const WheelManifest& manifest, const fs::path& project) {
  std::map<std::string, std::string> changed = changed_sources({manifest.files, {}, {}}, project);
  for (const auto& entry : manifest.fingerprints)
    changed.merge(changed_sources(Fingerprint::parse(entry.second), project));
  Strings lines;
  for (const auto& [file, state] : changed) lines.push_back(fmt::format("{}: {}", state, file));
  FileHashes files = sources_of(manifest);
  files.insert(manifest.files.begin(), manifest.files.end());
  for (const std::string& file : python_files_in(project, manifest.packages)) {
    if (!files.contains(file) && !has(lines, "new: " + file)) lines.push_back("new: " + file);
  }
  return lines;
}

bool is_of_project(const WheelManifest& manifest, const fs::path& project) {
  FileHashes sources = sources_of(manifest);
  for (const char* script : {"setup.py", "pyproject.toml"}) {
    if (sources.size() > 1) sources.erase(script);
  }
  const auto is_here = [&](const auto& source) { return is_file(project / source.first); };
  return 2 * static_cast<size_t>(std::count_if(sources.begin(), sources.end(), is_here)) > sources.size();
}

}  // namespace cuext
