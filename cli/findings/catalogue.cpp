#include "cli/findings/catalogue.hpp"

#include "probes/storage/embedded.hpp"
#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

ClueCondition read_condition(const PresetTable& row) { return {row.texts("when"), row.texts("unless")}; }

CatalogueEntry read_entry(const PresetTable& table) {
  CatalogueEntry entry{table.text("meaning"),        table.text("fix"),    table.optional_text("why"),
                       table.optional_text("avoid"), table.texts("looks"), table.texts("follows")};
  for (const PresetTable& row : table.rows("symptom")) entry.symptoms.push_back(read_symptom_rule(row));
  for (const PresetTable& row : table.rows("says")) entry.summaries.push_back({read_condition(row), row.text("text")});
  for (const PresetTable& row : table.rows("cure")) {
    entry.cures.push_back({read_condition(row), row.has("fix") ? row.text("fix") : entry.fix, row.texts("commands")});
  }
  return entry;
}

std::map<std::string, CatalogueEntry> read_catalogue() {
  std::map<std::string, CatalogueEntry> entries;
  const auto add = [&](const PresetTable& file) {
    for (const std::string& id : file.keys()) {
      if (id != "schema" && !entries.emplace(id, read_entry(file.table(id))).second) file.fail(id, "is defined twice");
    }
  };
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("presets/findings/")) PresetTable::read(file.name, file.content, add);
  }
  return entries;
}

}  // namespace

std::string read_alternatives(const PresetTable& table, const std::string& key) { return join(table.texts(key), "|"); }

FormRule read_form_rule(const PresetTable& row) {
  return {read_alternatives(row, "text"), read_alternatives(row, "before"), read_alternatives(row, "after")};
}

SymptomRule read_symptom_rule(const PresetTable& row) {
  using Check = SymptomRule::Check;
  if (!row.has("text")) row.fail("text", "is missing");
  SymptomRule rule{read_form_rule(row), row.optional_text("form")};
  rule.near = read_alternatives(row, "near");
  rule.and_near = read_alternatives(row, "and_near");
  rule.unless = read_alternatives(row, "unless");
  rule.weak_near = read_alternatives(row, "weak_near");
  rule.weak = row.flag("weak");
  rule.kind = row.optional_text("kind");
  if (row.has("check")) {
    rule.check = row.choice<Check>("check", {{"refused_call", Check::kRefusedCall},
                                             {"extension", Check::kExtension},
                                             {"removed_name", Check::kRemovedName},
                                             {"name_in_torch", Check::kOfTorch},
                                             {"name_in_extension", Check::kOfExtension},
                                             {"plain_package", Check::kPlainPackage}});
  }
  return rule;
}

const std::map<std::string, CatalogueEntry>& catalogue() {
  static const std::map<std::string, CatalogueEntry> entries = read_catalogue();
  return entries;
}

}  // namespace cuext
