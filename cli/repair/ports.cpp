#include "cli/repair/ports.hpp"

#include <stdexcept>

#include "probes/source/header_references.hpp"
#include "probes/source/tokens.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/storage/presets.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr std::string_view kPortPresets = "presets/ports/";

/// What `table` does not say stays as in `scope`.
PortScope read_scope(const PresetTable& table, PortScope scope) {
  if (table.has("torch")) scope.torch = table.range("torch");
  if (table.has("nvcc")) scope.nvcc = table.range("nvcc");
  if (table.has("arch")) scope.arch = table.number("arch");
  if (table.has("unless_trait")) scope.unless_trait = table.text("unless_trait");
  if (table.has("gone_from")) scope.gone_from = table.text("gone_from");
  if (table.has("library")) scope.library = table.text("library");
  if (table.has("when")) scope.when = table.texts("when");
  if (table.has("unless")) scope.unless = table.texts("unless");
  return scope;
}

/// Adds a rule for each text under `key`, and for each value of $each.
void add_spellings(const PresetTable& row, std::string_view key, const PortRule& common, std::vector<PortRule>& rules) {
  if (!row.has(key)) row.fail(key, "is missing");
  for (const std::string& each : row.has("each") ? row.texts("each") : Strings{""}) {
    for (const std::string& from : row.texts(key)) {
      PortRule& rule = rules.emplace_back(common);
      rule.from = replace_all(from, "$each", each);
      rule.to = replace_all(rule.to, "$each", each);
      if (rule.kind != PortRule::Kind::kHeader) rule.words = pattern_words(rule.from);
    }
  }
}

void read_port(const PresetTable& file, std::vector<PortRule>& rules) {
  using Kind = PortRule::Kind;
  const PortScope scope = read_scope(file, {});
  const auto start = [&](const PresetTable& row, Kind kind, const std::string& to, const std::string& include) {
    return PortRule{kind, file.text("id"), read_scope(row, scope), {}, {}, to, include, row.flag("top_level")};
  };
  for (const PresetTable& row : file.rows("moved"))
    add_spellings(row, "from", start(row, Kind::kHeader, row.text("to"), ""), rules);
  for (const PresetTable& row : file.rows("rewrite"))
    add_spellings(row, "from", start(row, Kind::kRewrite, row.text("to"), row.optional_text("include")), rules);
  for (const PresetTable& row : file.rows("function")) {
    const Kind kind =
        row.choice<Kind>("name", {{"dispatch_on_type", Kind::kDispatchOnType}, {"own_dispatch", Kind::kOwnDispatch}});
    rules.push_back(start(row, kind, "", row.optional_text("include")));
  }
  for (const PresetTable& row : file.rows("supply"))
    add_spellings(row, "names", start(row, Kind::kSupply, "", row.text("include")), rules);
  for (const PresetTable& row : file.rows("refuse"))
    add_spellings(row, "names", start(row, Kind::kRefuse, row.text("advice"), ""), rules);
}

}  // namespace

const std::vector<PortRule>& port_rules() {
  static const std::vector<PortRule> all = [] {
    std::vector<PortRule> rules;
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.name.starts_with(kPortPresets) && file.name.ends_with("/port.toml"))
        PresetTable::read(file.name, file.content, [&](const PresetTable& table) { read_port(table, rules); });
    }
    return rules;
  }();
  return all;
}

Strings pattern_words(std::string_view pattern) {
  Strings words;
  const bool is_prefix = pattern.ends_with('*');
  for (const Token& token : tokens_of(pattern)) {
    if (!words.empty() && (words.back() == "$" || (is_prefix && token.end == pattern.size()))) {
      words.back() += token.text;
    } else {
      words.emplace_back(token.text);
    }
  }
  return words;
}

std::string_view port_header(std::string_view name) {
  const std::string ending = fmt::format("/{}", name.substr(kPortFolder.size()));
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with(kPortPresets) && file.name.ends_with(ending)) return file.content;
  }
  throw std::logic_error(fmt::format("no port has {}", name));
}

Strings with_included_ports(const std::string& name) {
  Strings names = {name};
  for (size_t i = 0; i < names.size(); ++i) {
    for (const HeaderReference& reference : header_references(port_header(names[i]))) {
      const std::string other = fmt::format("{}{}", kPortFolder, reference.name);
      if (reference.kind == HeaderReference::Kind::kInclude && reference.is_quoted && !has(names, other))
        names.push_back(other);
    }
  }
  return names;
}

std::string ports_digest() {
  Key key;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with(kPortPresets)) key.add("name", file.name).add("content", file.content);
  }
  return key.hex();
}

}  // namespace cuext
