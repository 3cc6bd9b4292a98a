#include "cli/builder/narrow.hpp"

#include "presets/presets.hpp"
#include "probes/support/files.hpp"

namespace cuext {
namespace {

const Json& rules() {
  static const Json preset = load_preset("narrow_headers");
  return preset;
}

bool matches(const std::set<std::string>& names, const std::string& pattern) {
  if (!pattern.ends_with('*')) return names.contains(pattern);
  const std::string prefix = pattern.substr(0, pattern.size() - 1);
  const auto first = names.lower_bound(prefix);
  return first != names.end() && first->starts_with(prefix);
}

bool mentions(const SourceNames& source, const Strings& patterns) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return matches(source.names, pattern) || matches(source.qualified, pattern) || matches(source.includes, pattern);
  });
}

/// ATen/ops/add.h declares add, add_, add_out and their kin. Any use of such a name counts, qualified or not,
/// because argument-dependent lookup finds at::exp for exp(tensor).
bool needs_operator(const SourceNames& source, std::string name) {
  if (name.ends_with("_native")) {
    name.resize(name.size() - std::string_view("_native").size());
    return source.names.contains("native") && (source.names.contains(name) || matches(source.names, name + "_*"));
  }
  const Strings endings = {"", "_", "_out", "_outf", "_symint", "__symint", "_symint_out", "_symint_outf"};
  return std::any_of(endings.begin(), endings.end(),
                     [&](const std::string& ending) { return source.names.contains(name + ending); });
}

bool keeps(const std::string& include, const Json& rule, const SourceNames& source) {
  constexpr std::string_view kOperators = "ATen/ops/";
  if (rule.contains("operators") && include.starts_with(kOperators)) {
    const std::string name = fs::path(include).stem();
    return has(rule.at("operators").get<Strings>(), name) || needs_operator(source, name);
  }
  if (!rule.contains("optional")) return true;
  for (const Json& group : rule.at("optional")) {
    if (has(group.at("includes").get<Strings>(), include)) return mentions(source, group.at("when"));
  }
  return true;
}

std::string stand_in(const std::string& header, const Json& rule, const SourceNames& source) {
  const bool includes_only = rule.value("includes_only", false);
  std::string text = includes_only ? "#pragma once\n" : "";
  for (const std::string& line : split(header, "\n")) {
    const bool is_include = line.starts_with("#include <");
    if (is_include ? keeps(split(line, "<>").at(1), rule, source) : !includes_only) text += line + "\n";
  }
  return text;
}

}  // namespace

bool uses_torch(const SourceNames& source) { return mentions(source, {"torch/*", "ATen/*"}); }

std::optional<NarrowHeaders> narrow_headers(const SourceNames& source, const fs::path& torch_headers) {
  if (!is_folder(torch_headers / "ATen" / "ops") || mentions(source, rules().at("full_when"))) return std::nullopt;
  NarrowHeaders narrow{{}, rules().at("flags")};
  for (const Json& rule : rules().at("header")) {
    const std::string name = rule.at("name");
    std::optional<std::string> header = read_file(torch_headers / name);
    if (!header) header = read_file(torch_headers / "torch/csrc/api/include" / name);
    if (!header) return std::nullopt;
    narrow.stand_ins[name] = stand_in(*header, rule, source);
  }
  return narrow;
}

std::optional<std::string> distrust_narrow(const Strings& files) {
  const auto was_read = [&](const std::string& name) {
    return std::any_of(files.begin(), files.end(), [&](const std::string& file) { return file.ends_with("/" + name); });
  };
  for (const auto& rule : rules().at("must_accompany").items()) {
    const std::string companion = rule.value();
    if (was_read(rule.key()) && !was_read(companion))
      return fmt::format("{} was read without {}", rule.key(), companion);
  }
  return std::nullopt;
}

}  // namespace cuext
