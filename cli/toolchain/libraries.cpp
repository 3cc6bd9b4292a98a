#include "cli/toolchain/libraries.hpp"

#include "probes/machine/compilers.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/presets.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

std::vector<SystemLibrary> read_libraries_preset(const PresetTable& file) {
  std::vector<SystemLibrary> libraries;
  const PresetTable rows = file.table("library");
  for (const std::string& name : rows.keys()) {
    const PresetTable row = rows.table(name);
    libraries.push_back({name, row.texts("headers"), row.text("probe"), row.texts("links"), row.flag("one_file"),
                         row.texts("cmake"), row.texts("conda"), row.texts("apt"), row.texts("folders"),
                         row.flag("driver")});
    if (libraries.back().conda.empty() || libraries.back().apt.empty()) rows.fail(name, "needs conda and apt");
  }
  return libraries;
}

const SystemLibrary* library_listing(Strings SystemLibrary::*list, const std::string& name) {
  for (const SystemLibrary& library : system_libraries()) {
    if (matches_any(library.*list, name)) return &library;
  }
  return nullptr;
}

}  // namespace

const std::vector<SystemLibrary>& system_libraries() {
  static const std::vector<SystemLibrary> libraries = load_preset("libraries", read_libraries_preset);
  return libraries;
}

const SystemLibrary* library_named(const std::string& name) {
  for (const SystemLibrary& library : system_libraries()) {
    if (library.name == name) return &library;
  }
  return nullptr;
}

const SystemLibrary* library_with_header(const std::string& header) {
  return library_listing(&SystemLibrary::headers, header);
}

const SystemLibrary* library_linked_as(const std::string& name) { return library_listing(&SystemLibrary::links, name); }

LackedLibraries lacked_in_output(std::string_view output) {
  using Part = LackedLibrary::Part;
  struct Symptom {
    Pattern pattern;
    Part part;
    Strings SystemLibrary::*list;
  };
  static const std::vector<Symptom> symptoms = {
      {Pattern(R"(fatal error: '?([\w./+-]+)(?:: No such file|' file not found))"), Part::kHeader,
       &SystemLibrary::headers},
      {Pattern(R"((?:cannot find|unable to find library) -l([\w+]+))"), Part::kLinkLibrary, &SystemLibrary::links},
      // CMake says the same of a package that is optional, but not as an error.
      {Pattern(R"(CMake Error.*\n\s*(?:Could NOT find |By not providing "Find|)"
               R"(Could not find a (?:package )?configuration file (?:provided by|for package)\s+")(\w+))"),
       Part::kCmakePackage, &SystemLibrary::cmake}};
  LackedLibraries lacked;
  for (const auto& [pattern, part, list] : symptoms) {
    for (std::optional<Span> match = pattern.find(output); match; match = pattern.find(output, match->end)) {
      const std::string name = pattern.groups(match->in(output)).at(0);
      if (const SystemLibrary* library = library_listing(list, name)) lacked.push_back({library, part, name});
    }
  }
  return lacked;
}

Finding with_library_fix(Finding finding, const LackedLibrary& lacked) {
  const SystemLibrary& library = *lacked.library;
  finding.id = lacked.part == LackedLibrary::Part::kHeader ? "system-headers-missing" : "system-library-missing";
  finding.commands.clear();
  finding.fix = fmt::format(
      "Add --fetch-toolchain, which fetches it into cuext's own folder without root. Or install it (apt: {}, "
      "conda-forge: {}).",
      library.apt[0], library.conda[0]);
  for (const fs::path folder : library.folders) {
    if (is_file(kSystemIncludeFolder / folder / lacked.name))
      finding.fix += fmt::format(" This system has it already: add {} to CPATH.", kSystemIncludeFolder / folder);
  }
  return finding;
}

std::optional<Fetched> find_fetched(const SystemLibrary& library) {
  for (const Fetched& fetched : list_fetched()) {
    if (fetched.folder.filename() == library.folder_name() && is_file(fetched.folder / "include" / library.probe))
      return fetched;
  }
  return std::nullopt;
}

std::optional<Fetched> fetched_library_at(const fs::path& path) {
  if (!path.is_absolute()) return std::nullopt;
  const fs::path real = real_path(path);
  for (const Fetched& fetched : contains(real.string(), "/library-") ? list_fetched() : std::vector<Fetched>{}) {
    if (fetched.manifest.kind == "library" && is_within(real, fetched.folder)) return fetched;
  }
  return std::nullopt;
}

std::optional<fs::path> system_library_file(const std::string& name) {
  for (const fs::path folder : system_library_folders()) {
    if (is_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

void append_folder(Environment& env, const std::string& variable, const fs::path& folder) {
  Strings folders = split_path_list(env.contains(variable) ? env[variable].value_or("") : env_var(variable));
  if (!has(folders, folder.string())) folders.push_back(folder);
  env[variable] = join_path_list(folders);
}

void offer_fetched_libraries(Environment& exports) {
  for (const SystemLibrary& library : system_libraries()) {
    const std::optional<Fetched> fetched =
        any_holds(system_include_dirs(), library.probe) ? std::nullopt : find_fetched(library);
    if (fetched) append_folder(exports, "CMAKE_PREFIX_PATH", fetched->folder);
  }
}

}  // namespace cuext
