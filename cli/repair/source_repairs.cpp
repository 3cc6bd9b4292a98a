#include "cli/repair/source_repairs.hpp"

#include "cli/repair/port_selection.hpp"
#include "probes/platform/files.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {
namespace {

void add_port_files(const Stage& stage, const std::string& file, SourceRepairs& repairs) {
  const FileRepair& owner = repairs.at(file);
  const fs::path folder = stage.unlink_folder(fs::path(file).parent_path()).value();
  for (const auto& [header, text] : port_files(file, owner.after.includes)) {
    if (!repairs.contains(header) && is_file(stage.project / header)) continue;  // from a patch
    if (is_folder(folder / kPortFolder)) stage.unlink_folder(fs::path(header).parent_path());
    write_file(folder / kPortFolder / fs::path(header).filename(), text);
    FileRepair& added = repairs[header];
    added.after.text = text;
    added.is_new = true;
    append(added.modules, owner.modules);
  }
}

}  // namespace

std::set<std::string> own_files(const Extension& extension, const Stage& stage) {
  Strings folders;
  for (const CompileOptions* options : {&extension.cxx, &extension.nvcc}) {
    for (const std::string& folder : options->include_dirs) {
      if (fs::path(folder).is_relative() && !has(folders, folder)) folders.push_back(folder);
    }
  }
  return included_files(stage.project, extension.sources, folders);
}

std::map<std::string, std::string_view> port_files(const std::string& file, const std::set<std::string>& includes) {
  std::map<std::string, std::string_view> files;
  for (const std::string& include : includes) {
    for (const std::string& name : include.starts_with(kPortFolder) ? with_included_ports(include) : Strings{})
      files[fs::path(file).parent_path() / name] = port_header(name);
  }
  return files;
}

SourceRepairs repair_sources(const Stage& stage, const ModuleFiles& files, const Machine& machine,
                             const Pairing& pairing) {
  SourceTexts texts;
  std::map<std::string, Strings> modules;
  for (const auto& [module, of_module] : files) {
    for (const std::string& file : of_module) {
      if (!texts.contains(file)) texts[file] = read_file(stage.project / file).value_or("");
      modules[file].push_back(module);
    }
  }
  SourceRepairs repairs;
  for (const auto& [file, rules] : select_ports(texts, machine, pairing)) {
    Rewritten after = rewrite(texts[file], rules);
    if (after.changes.empty() || !stage.rewrite(file, add_includes(after.text, after.includes, true))) continue;
    repairs[file] = {texts[file], std::move(after), modules[file]};
    add_port_files(stage, file, repairs);
  }
  return repairs;
}

Findings findings_of(const SourceRepairs& repairs, const std::string& module) {
  std::map<std::string, Strings> places;
  for (const auto& [file, repair] : repairs) {
    if (!has(repair.modules, module)) continue;
    for (const Change& change : repair.after.changes)
      places[change.id].push_back(fmt::format("{}:{}: {}", file, change.line, change.what));
  }
  Findings findings;
  for (const auto& [id, lines] : places) {
    findings.push_back(
        warning(id, module + " uses names that are gone; cuext builds a repaired copy", first_places(lines))
            .with_fix("cuext build --print-patch gives the changes, so that pip can build it too."));
  }
  return findings;
}

}  // namespace cuext
