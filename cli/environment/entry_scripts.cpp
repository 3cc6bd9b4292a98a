#include "cli/environment/entry_scripts.hpp"

#include "probes/platform/files.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr size_t kMostScripts = 6;
constexpr int kUnlikeScript = 4;
constexpr int kForData = 5;

/// Lower for a name that is more surely that of the main script.
int script_rank(const fs::path& relative) {
  static const std::vector<Pattern> names = {
      Pattern("^(train|main|launch)$"), Pattern("^(train|main|launch)|[_-]train$|^run$"),
      Pattern("^(run|example|demo|infer|predict|generate|slam)"), Pattern("^(render|eval|test|app)")};
  static const Pattern for_data(R"((^|/)(vis|plot|show|prepare|download|convert)[^/]*$|preprocess|(^|/)data(sets?)?/)");
  if (for_data.is_in(lower(relative.string()))) return kForData;
  const std::string name = lower(relative.stem().string());
  const auto fits = [&](const Pattern& pattern) { return pattern.is_in(name); };
  return static_cast<int>(std::find_if(names.begin(), names.end(), fits) - names.begin());
}

}  // namespace

Strings entry_scripts(const fs::path& root, const Instructions& instructions) {
  Strings scripts;
  const auto rank = [&](const fs::path& script) { return script_rank(script.lexically_relative(root)); };
  const auto is_likely = [&](const fs::path& script) { return rank(script) < kUnlikeScript; };
  const auto add = [&](const fs::path& script) {
    if (!has(scripts, script.string()) && !is_named_like_setup(script)) scripts.push_back(script);
  };
  for (const std::string& script : instructions.scripts) add(script);
  for (const char* folder : {"", "tools", "scripts", "src", "demo", "examples", "apps"}) {
    if (*folder != 0 && std::any_of(scripts.begin(), scripts.end(), is_likely)) break;
    for (const fs::path& file : list_folder(root / folder)) {
      if (file.extension() == ".py" && is_likely(file) && is_file(file)) add(file);
    }
  }
  const auto order = [&](const std::string& script) {
    const auto runs = std::count(instructions.scripts.begin(), instructions.scripts.end(), script);
    const bool is_told = runs > 0 || contains(instructions.text, lower(fs::path(script).filename().string()));
    // With no telling name, the first that the instructions run is the simplest.
    if (runs > 0 && rank(script) >= kUnlikeScript - 1 && rank(script) != kForData)
      return std::tuple(2 * kUnlikeScript - 2, 0L, 0UL);
    return std::tuple(2 * rank(script) + (is_told ? 0 : 3), static_cast<long>(-runs), script.size());
  };
  std::stable_sort(scripts.begin(), scripts.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
  scripts.resize(std::min(scripts.size(), kMostScripts));
  return scripts;
}

}  // namespace cuext
