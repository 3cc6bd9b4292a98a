#include "probes/project/known_packages.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

std::map<std::string, std::string> read_names(const PresetTable& table) {
  std::map<std::string, std::string> names;
  for (const std::string& key : table.keys()) names[key] = normal_name(table.text(key));
  return names;
}

Strings normal_names(Strings names) {
  for (std::string& name : names) name = normal_name(name);
  return names;
}

KnownPackages read_known_packages(const PresetTable& file) {
  KnownPackages known;
  known.on_index = read_names(file.table("index"));
  for (const PresetTable& row : file.rows("source")) {
    known.sources.push_back({row.text("import"), normal_name(row.text("name")), row.text("url"), row.flag("extension"),
                             row.optional_text("meaning")});
  }
  for (const PresetTable& row : file.rows("plugin"))
    known.plugins.push_back({row.text("of"), row.text("text"), row.text("import")});
  for (const PresetTable& row : file.rows("dropped"))
    known.dropped.push_back({normal_name(row.text("package")), row.text("since"), row.texts("names")});
  known.extensions_on_index = normal_names(file.table("extensions").texts("on_index"));
  for (const Strings& group : file.table("same").text_lists("groups"))
    known.alternatives.push_back(normal_names(group));
  for (const auto& [old, name] : read_names(file.table("renamed"))) known.renamed[normal_name(old)] = name;
  for (const std::string& name : file.table("wheels").keys()) known.wheels[name] = file.table("wheels").text(name);
  known.large = file.texts("large");
  known.conda = read_names(file.table("conda"));
  known.conda_programs = file.texts("conda_programs");
  return known;
}

}  // namespace

std::string normal_name(std::string_view name) { return join(split(lower(name), "-_."), "-"); }

const KnownPackages& known_packages() {
  static const KnownPackages known = load_preset("imports", read_known_packages);
  return known;
}

std::string KnownPackages::listed_part(std::string module) const {
  while (!module.empty() && !on_index.contains(module) && sources_of_module(module).empty())
    module.erase(contains(module, ".") ? module.rfind('.') : 0);
  return module;
}

std::vector<KnownSource> KnownPackages::sources_of_module(const std::string& module) const {
  std::vector<KnownSource> found = sources;
  std::erase_if(found, [&](const KnownSource& each) { return each.module != module; });
  return found;
}

std::vector<KnownSource> KnownPackages::sources_named(const std::string& name) const {
  if (is_on_index(name) || has(extensions_on_index, name)) return {};
  std::vector<KnownSource> found = sources;
  std::erase_if(found, [&](const KnownSource& each) { return each.name != name; });
  return found;
}

bool KnownPackages::is_on_index(const std::string& name) const {
  return std::ranges::any_of(on_index, [&](const auto& entry) { return entry.second == name; });
}

Strings KnownPackages::same_as(const std::string& name) const {
  for (const Strings& group : alternatives) {
    if (has(group, name)) return group;
  }
  return {name};
}

bool KnownPackages::is_extension(const std::string& module) const {
  if (on_index.contains(module)) return has(extensions_on_index, on_index.at(module));
  const std::vector<KnownSource> found = sources_of_module(module);
  return !found.empty() && found[0].is_extension;
}

std::optional<std::string> KnownPackages::from_conda(const std::string& name) const {
  if (conda.contains(name)) return conda.at(name);
  const std::string normal = normal_name(name);
  if (is_on_index(normal) || has(extensions_on_index, normal) || !sources_named(normal).empty() ||
      same_as(normal).size() > 1) {
    return normal;
  }
  for (const auto& [key, value] : conda) {
    if (key.ends_with('*') && name.starts_with(key.substr(0, key.size() - 1))) return value;
  }
  return std::nullopt;
}

}  // namespace cuext
