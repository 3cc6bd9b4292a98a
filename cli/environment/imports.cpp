#include "cli/environment/imports.hpp"

#include "probes/storage/helper.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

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

std::string first_used(const ScriptImports& script, const DroppedNames& row) {
  std::string code;
  for (const Import& each : script.imports) {
    const auto listed = known_packages().on_index.find(known_packages().listed_part(each.module));
    if (listed == known_packages().on_index.end() || !has(known_packages().same_as(listed->second), row.package))
      continue;
    if (each.need == Import::Need::kOptional) return "";  // the code copes with several versions
    code += each.module + "\n";
  }
  for (const std::string& file : code.empty() ? Strings{} : script.files) code += read_script(file) + "\n";
  const std::string names = replace_all(join(row.names, "|"), ".", R"(\.)");
  return join(Pattern(fmt::format(R"((?m)^[^#\n]*\b({})\b)", names)).groups(code), "");
}

Strings absent_modules(const Strings& modules, const Python& python) {
  if (modules.empty()) return {};
  const HelperReply reply =
      call_helper({.python = python.executable, .script = "cuext_absent_modules", .request = {{"modules", modules}}});
  if (!reply.answer.is_array()) throw std::runtime_error("can't look for modules: " + reply.outcome.problem());
  return reply.answer;
}

}  // namespace cuext
