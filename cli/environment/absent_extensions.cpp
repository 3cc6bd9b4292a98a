#include "cli/environment/absent_extensions.hpp"

#include "cli/environment/entry_scripts.hpp"
#include "cli/environment/repository.hpp"
#include "cli/targets/missing_extensions.hpp"
#include "probes/project/callers.hpp"

namespace cuext {

Findings check_absent_extensions(const Scope& scope, const std::optional<Setting>& interpreter) {
  Strings names = imported_names(scope.python_files);
  std::erase_if(names, [&](const std::string& name) {
    const auto builds_it = [&](const Target& target) { return seems_to_provide(target.folder, name); };
    return !known_packages().is_extension(name) || std::ranges::any_of(scope.targets, builds_it);
  });
  if (names.empty()) return {};
  const Python python = probe_python(interpreter);
  names = absent_modules(names, python);
  // An empty submodule has a finding of its own.
  for (const EmptySubmodule& each :
       names.empty() ? std::vector<EmptySubmodule>{} : missing_extensions(scope.root, scope.targets).wanted)
    std::erase(names, import_name(each));
  if (names.empty()) return {};

  Strings scripts = entry_scripts(scope.root, read_instructions(scope.root));
  const size_t entries = scripts.size();
  for (const std::string& file : scope.python_files) {  // which scripts may import by a computed name
    const Strings imported = imported_names({file});
    if (std::ranges::find_first_of(imported, names) != imported.end()) scripts.push_back(file);
  }
  std::map<std::string, std::pair<bool, std::string>> found;  // whether it stops the main script, and its place
  const std::vector<ScriptImports> scans = scan_imports(scope.root, scope.python_files, scripts, python);
  for (size_t i = 0; i < scans.size(); ++i) {
    for (const Import& each : scans[i].imports) {
      if (!has(names, each.top_name())) continue;
      const bool stops = i == 0 && entries > 0 && each.need == Import::Need::kAtStart;
      if (stops || !found.contains(each.top_name()))
        found[each.top_name()] = {stops, place_of(each.file, each.line, scope.root)};
    }
  }
  Findings findings;
  for (const bool stops : {true, false}) {
    Strings modules;
    Strings places;
    for (const auto& [name, use] : found) {
      if (use.first != stops) continue;
      modules.push_back(name);
      places.push_back(fmt::format("{} at {}", name, use.second));
    }
    if (modules.empty()) continue;
    const std::string summary = stops ? fmt::format("{} imports extensions that are not installed: {}",
                                                    place_of(scripts[0], 0, scope.root), join(modules, ", "))
                                      : "some code imports extensions that are not installed: " + join(modules, ", ");
    findings.push_back(error("extension-not-installed", summary, places)
                           .as(stops ? Severity::kError : Severity::kWarning)
                           .with_command({"cuext", "setup", scope.root, "--python", python.executable}));
  }
  return findings;
}

}  // namespace cuext
