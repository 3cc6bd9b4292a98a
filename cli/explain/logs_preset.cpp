#include "cli/explain/logs_preset.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

LogsPreset read_logs_preset(const PresetTable& file) {
  LogsPreset preset;
  preset.prefixes = read_alternatives(file, "prefixes");
  preset.quoted = file.text("quoted");
  for (const PresetTable& row : file.rows("echoes")) preset.echoes.push_back(read_symptom_rule(row));
  for (const PresetTable& row : file.rows("errors")) preset.errors.push_back(read_symptom_rule(row));
  for (const PresetTable& row : file.rows("tracebacks")) preset.tracebacks.push_back(read_symptom_rule(row));
  for (const PresetTable& row : file.rows("shown")) preset.shown.push_back({row.text("clue"), row.text("label")});
  const PresetTable phrases = file.table("phrases");
  for (const std::string& name : phrases.keys()) preset.phrases[name] = read_alternatives(phrases, name);
  const PresetTable forms = file.table("forms");
  for (const std::string& name : forms.keys()) {
    for (const PresetTable& row : forms.rows(name)) preset.forms[name].push_back(read_form_rule(row));
  }
  const PresetTable clues = file.table("clues");
  for (const std::string& name : clues.keys()) {
    const PresetTable row = clues.table(name);
    preset.clues[name] = {row.texts("text"), row.flag("local"), row.flag("last"), row.flag("line")};
  }
  const PresetTable modules = file.table("modules");
  const auto whole = [&](const char* key, const char* end) {
    return Pattern(fmt::format("^(?:{}){}", read_alternatives(modules, key), end));
  };
  constexpr const char* kOrInside = R"((\.|$))";
  preset.modules = {whole("packages", kOrInside), whole("compiled", "$"),     whole("compiled_modules", "$"),
                    whole("inner", "$"),          whole("others", kOrInside), whole("not_newer", kOrInside)};
  return preset;
}

}  // namespace

const LogsPreset& logs_preset() {
  static const LogsPreset preset = load_preset("logs", read_logs_preset);
  return preset;
}

}  // namespace cuext
