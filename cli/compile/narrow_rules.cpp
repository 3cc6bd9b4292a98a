#include "cli/compile/narrow_rules.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

HeaderRule read_header_rule(const PresetTable& row) {
  HeaderRule rule;
  rule.name = row.text("name");
  rule.core = row.flag("core");
  rule.if_present = row.flag("if_present");
  rule.includes_only = row.flag("includes_only");
  rule.whole_when = row.texts("whole_when");
  if (row.has("operators")) rule.operators = row.texts("operators");
  if (row.has("only")) rule.only = row.texts("only");
  rule.without = row.texts("without");
  for (const PresetTable& group : row.rows("optional"))
    rule.optional.push_back({group.texts("includes"), group.texts("when")});
  rule.factories = row.optional_text("factories");
  rule.without_functions_of = row.optional_text("without_functions_of");
  rule.add = row.texts("add");
  return rule;
}

NarrowPreset read_narrow_preset(const PresetTable& file) {
  NarrowPreset preset;
  preset.full_when = file.texts("full_when");
  preset.full_if_tested = file.texts("full_if_tested");
  preset.safe_to_test = file.texts("safe_to_test");
  preset.flags = file.texts("flags");
  const PresetTable pairs = file.table("must_accompany");
  for (const std::string& header : pairs.keys()) preset.must_accompany[header] = pairs.text(header);
  const PresetTable core = file.table("core");
  preset.core = {core.texts("includes"), core.texts("unless"), core.texts("unless_operator_takes")};
  for (const PresetTable& row : file.rows("header")) preset.headers.push_back(read_header_rule(row));
  return preset;
}

}  // namespace

const NarrowPreset& narrow_preset() {
  static const NarrowPreset preset = load_preset("narrow_headers", read_narrow_preset);
  return preset;
}

}  // namespace cuext
