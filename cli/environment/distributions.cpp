#include "cli/environment/distributions.hpp"

#include "probes/platform/files.hpp"

namespace cuext {
namespace {

Strings metadata_values(const fs::path& record, const std::string& field) {
  const fs::path file =
      !is_folder(record) ? record : record / (record.extension() == ".dist-info" ? "METADATA" : "PKG-INFO");
  const std::string text = replace_all(read_file(file).value_or(""), "\r\n", "\n");
  Strings values;
  for (const std::string& line : split(text.substr(0, text.find("\n\n")), "\n")) {
    if (line.starts_with(field + ":")) values.push_back(trim(line.substr(field.size() + 1)));
  }
  return values;
}

}  // namespace

std::vector<Requirement> Distribution::requirements() const {
  std::vector<Requirement> found;
  for (const std::string& line : metadata_values(record, "Requires-Dist")) found.push_back({line, name});
  return found;
}

Strings Distribution::files() const {
  Strings found;
  for (const std::string& line : split(read_file(record / "RECORD").value_or(""), "\r\n"))
    found.push_back(line.substr(0, line.find(',')));
  return found;
}

Distributions installed_distributions(const Python& python) {
  Distributions all;
  for (const std::string& folder : python.path) {
    for (const fs::path& entry : list_folder(folder)) {
      if (entry.extension() != ".dist-info" && entry.extension() != ".egg-info") continue;
      const Strings names = metadata_values(entry, "Name");
      const Strings versions = metadata_values(entry, "Version");
      if (!names.empty() && !versions.empty())
        all.emplace(normal_name(names[0]), Distribution{normal_name(names[0]), versions[0], entry});
    }
  }
  return all;
}

const Distribution* owner_of_file(const Distributions& all, const fs::path& file) {
  for (const auto& [name, each] : all) {
    const fs::path site = each.record.parent_path();
    if (is_within(file, site) && has(each.files(), file.lexically_relative(site).string())) return &each;
  }
  return nullptr;
}

std::vector<bool> are_installed(const std::vector<Requirement>& requirements, const Distributions& all,
                                const Pip& pip) {
  std::vector<std::pair<std::string, Strings>> questions;
  for (const Requirement& each : requirements)
    questions.emplace_back(each.specifier, all.contains(each.name) ? Strings{all.at(each.name).version} : Strings{});
  std::vector<bool> answers;
  for (const Strings& allowed : pip.matching(questions)) answers.push_back(!allowed.empty());
  return answers;
}

void forget_unfinished(const Python& python, fs::file_time_type since) {
  const fs::path site = python.install_dirs.at(0);
  for (const fs::path& record : list_folder(site)) {
    if (record.extension() != ".dist-info" || fs::last_write_time(record) < since) continue;
    const Strings files = Distribution{"", "", record}.files();
    const auto is_there = [&](const std::string& file) {
      return file.ends_with(".pyc") || file.starts_with('"') || is_file(site / file);
    };
    if (files.empty() || !is_file(record / "INSTALLER") || !std::all_of(files.begin(), files.end(), is_there))
      fs::remove_all(record);
  }
}

}  // namespace cuext
