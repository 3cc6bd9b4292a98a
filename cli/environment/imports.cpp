#include "cli/environment/imports.hpp"

#include "cli/targets/known_packages.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/storage/helper.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr size_t kMostScripts = 6;

/// Lower for a name that is more surely that of the main script.
int script_rank(const fs::path& script) {
  static const std::vector<Pattern> names = {
      Pattern("^(train|main|launch)$"), Pattern("^(train|main|launch)|[_-]train$"),
      Pattern("^(run|example|demo|infer|predict|generate|slam)"), Pattern("^(render|eval|test|app)")};
  const std::string name = lower(script.stem().string());
  const auto fits = [&](const Pattern& pattern) { return pattern.is_in(name); };
  return static_cast<int>(std::find_if(names.begin(), names.end(), fits) - names.begin());
}
constexpr int kUnlikeScript = 4;

}  // namespace

Strings entry_scripts(const fs::path& root, const Instructions& instructions) {
  Strings scripts;
  const auto add = [&](const fs::path& script) {
    if (!has(scripts, script.string()) && !is_named_like_setup(script)) scripts.push_back(script);
  };
  for (const std::string& script : instructions.scripts) add(script);
  for (const char* folder : {"", "tools", "scripts", "src", "demo", "examples", "apps"}) {
    const auto is_likely = [](const fs::path& script) { return script_rank(script) < kUnlikeScript; };
    if (*folder != 0 && std::any_of(scripts.begin(), scripts.end(), is_likely)) break;
    for (const fs::path& file : list_folder(root / folder)) {
      if (file.extension() == ".py" && is_likely(file) && is_file(file)) add(file);
    }
  }
  const auto order = [&](const std::string& script) {
    const auto runs = std::count(instructions.scripts.begin(), instructions.scripts.end(), script);
    const bool is_told = runs > 0 || contains(instructions.text, lower(fs::path(script).filename().string()));
    // With no telling name, the first that the instructions run is the simplest.
    if (runs > 0 && script_rank(script) >= kUnlikeScript - 1) return std::tuple(2 * kUnlikeScript - 2, 0L, 0UL);
    return std::tuple(2 * script_rank(script) + (is_told ? 0 : 3), static_cast<long>(-runs), script.size());
  };
  std::stable_sort(scripts.begin(), scripts.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
  scripts.resize(std::min(scripts.size(), kMostScripts));
  return scripts;
}

std::vector<ScriptImports> scan_imports(const fs::path& root, const Strings& files, const Strings& scripts,
                                        const Python& python) {
  if (scripts.empty()) return {};
  Strings known;
  for (const auto& entry : known_packages().on_index) known.push_back(split(entry.first, ".").at(0));
  for (const KnownSource& source : known_packages().sources) known.push_back(split(source.module, ".").at(0));
  const HelperReply reply =
      call_helper({.python = python.executable,
                   .script = "cuext_scan_imports",
                   .request = {{"root", root}, {"files", files}, {"scripts", scripts}, {"known", known}}});
  if (!reply.answer.is_array()) throw std::runtime_error("can't read the imports: " + reply.outcome.problem());
  return reply.answer;
}

Strings absent_modules(const Strings& modules, const Python& python) {
  if (modules.empty()) return {};
  const HelperReply reply =
      call_helper({.python = python.executable, .script = "cuext_absent_modules", .request = {{"modules", modules}}});
  if (!reply.answer.is_array()) throw std::runtime_error("can't look for modules: " + reply.outcome.problem());
  return reply.answer;
}

}  // namespace cuext
