#include "cli/compile/module_fingerprint.hpp"

#include "probes/platform/files.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr std::string_view kAbsentKey = "absent ";
constexpr std::string_view kPresentKey = "present ";

using NamesByFolder = std::map<std::string, std::set<std::string>>;

void add_dependencies(Fingerprint& fingerprint, NamesByFolder& absent, const Dependencies& used, const ModuleJob& job) {
  for (const auto& [file, hash] : used.contents) {
    if (file.starts_with('/')) continue;
    if (job.repaired.contains(file)) fingerprint.provenance["repaired " + file] = hash;
    if (job.repaired.contains(file) && job.repaired.at(file) == sha256("")) continue;  // a port has added it
    if (!has(job.generated, file)) {
      fingerprint.sources[file] = job.repaired.contains(file) ? job.repaired.at(file) : hash;
      continue;
    }
    // The user's tree does not hold this text, so it is compared by running setup.py, and by what it was made from.
    fingerprint.provenance["generated " + file] = job.repaired.contains(file) ? job.repaired.at(file) : hash;
    fingerprint.sources.insert(job.originals.begin(), job.originals.end());
  }
  for (const auto& entry : used.kinds) {
    const std::string& file = entry.first;
    if (!file.starts_with('/') && !has(job.generated, file))
      fingerprint.provenance[fmt::format("{}{}", kPresentKey, file)] = "yes";
  }
  for (const auto& [folder, lacked] : used.absent) {
    for (const std::string& name : folder.starts_with('/') ? Strings{} : split(lacked.names, "/"))
      absent[folder].insert(name);
  }
}

}  // namespace

Fingerprint fingerprint_of(const ModuleJob& job, const std::vector<Compiled>& units, const Dependencies& linked) {
  Fingerprint fingerprint = job.known;
  NamesByFolder absent;
  for (const fs::path folder : job.missing_dirs)
    absent[folder.has_parent_path() ? folder.parent_path() : "."].insert(folder.filename());
  for (size_t i = 0; i < units.size(); ++i) {
    const fs::path source = job.units.at(i).source;
    fingerprint.provenance["headers " + (source.is_absolute() ? source.filename() : source).string()] =
        units[i].headers;
    if (!units[i].added_includes.empty()) fingerprint.provenance["repair missing-std-include"] = "applied";
    if (job.repair && !units[i].cub.empty()) fingerprint.provenance["repair cub-symbol-clash"] = "applied";
    add_dependencies(fingerprint, absent, units[i].dependencies, job);
  }
  add_dependencies(fingerprint, absent, linked, job);
  for (const auto& [folder, names] : absent)
    fingerprint.provenance[fmt::format("{}{}", kAbsentKey, folder)] = join({names.begin(), names.end()}, "/");
  return fingerprint;
}

std::map<std::string, std::string> changed_sources(const Fingerprint& built, const fs::path& folder) {
  std::map<std::string, std::string> changed;
  for (const auto& [file, hash] : built.sources) {
    const std::string now = file.starts_with('/') ? "" : sha256_file(folder / file);
    if (now != hash) changed[file] = now.empty() ? "missing" : "changed";
  }
  for (const auto& [key, value] : built.provenance) {
    const fs::path path = key.substr(key.find(' ') + 1);
    if (key.starts_with(kPresentKey) && !is_file(folder / path)) changed[path] = "missing";
    for (const std::string& name : key.starts_with(kAbsentKey) ? split(value, "/") : Strings{}) {
      // The stage leaves caches out.
      const fs::path entry = folder / path / name;
      if (is_file(entry) || (is_folder(entry) && !is_file(entry / "CACHEDIR.TAG")))
        changed[(path / name).lexically_normal()] = "new";
    }
  }
  return changed;
}

}  // namespace cuext
