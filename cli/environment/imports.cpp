#include "cli/environment/imports.hpp"

#include "cli/targets/known_packages.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {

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
