#include "cli/compile/narrow.hpp"

#include <utility>

#include "cli/compile/narrow_rules.hpp"
#include "probes/platform/files.hpp"

namespace cuext {
namespace {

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

/// torch's own header, less what `source` does not need.
class StandIn {
 public:
  StandIn(const HeaderRule& rule, const SourceNames& source, Width width)
      : rule_(rule), source_(source), core_(width == Width::kCore) {}

  std::string from(const std::string& header) {
    const bool includes_only = rule_.includes_only;
    std::string text = includes_only ? "#pragma once\n" : "";
    for (const std::string& name : rule_.add) text += fmt::format("#include <{}>\n", name);
    std::string function;  // torch ends one at the top level with a brace in the first column
    for (const std::string& line : split(header, "\n")) {
      if (line.starts_with("#include <")) {
        if (keeps(split(line, "<>").at(1))) text += line + "\n";
      } else if (includes_only) {
        continue;
      } else if (!function.empty() || (drops_functions() && line.starts_with("inline ") && !line.ends_with('}'))) {
        function += line + "\n";
        if (line == "}") text += kept_of(std::exchange(function, {}));
      } else {
        text += line + "\n";
      }
    }
    if (!rule_.factories.empty() && !has_factory_) {
      text = replace_all(text, fmt::format("#include <{}>\n", rule_.factories), "");
    }
    return text + function;
  }

 private:
  bool drops_functions() const { return core_ && (!rule_.factories.empty() || !rule_.without_functions_of.empty()); }

  std::string kept_of(const std::string& function) {
    if (rule_.factories.empty()) {
      return contains(function, rule_.without_functions_of) ? "" : function;
    }
    const std::string name = split(function.substr(0, function.find('(')), " ").back();
    if (!source_.qualified.contains("torch::" + name)) {
      return deleted_.insert(name).second ? fmt::format("void {}(...) = delete;\n", name) : "";
    }
    has_factory_ = true;
    return function;
  }

  bool keeps(const std::string& include) const {
    if (rule_.operators && include.starts_with("ATen/ops/")) {
      const std::string name = fs::path(include).stem();
      return has(*rule_.operators, name) || needs_operator(source_, name);
    }
    if (core_ && has(rule_.without, include)) return false;
    if (core_ && rule_.only) return has(*rule_.only, include);
    for (const OptionalIncludes& group : rule_.optional) {
      if (has(group.includes, include)) return source_.mentions(group.when);
    }
    return true;
  }

  const HeaderRule& rule_;
  const SourceNames& source_;
  bool core_;
  std::set<std::string> deleted_;
  bool has_factory_ = false;
};

bool tests_torchs_macros(const SourceNames& source) {
  return std::any_of(source.tested.begin(), source.tested.end(), [&](const std::string& name) {
    // "#ifndef X" before "#define X" is an include guard if X ends like a file, and else a fallback for torch's X.
    const bool is_guard =
        source.macros.contains(name) && (name.ends_with("_H") || name.ends_with('_') || name.ends_with("_CUH"));
    return matches_any(narrow_preset().full_if_tested, name) && !matches_any(narrow_preset().safe_to_test, name) &&
           !is_guard;
  });
}

bool fits_core(const SourceNames& source, const fs::path& torch_headers) {
  const CoreRules& core = narrow_preset().core;
  if (source.mentions(core.unless)) return false;
  for (const std::string& name : source.foreign) {
    if (matches_any({"torch/*", "ATen/*", ""}, name) && !matches_any(core.includes, name)) return false;
  }
  for (const std::string& pair : source.qualified) {
    if (!pair.starts_with("at::") && !pair.starts_with("torch::")) continue;
    const std::string header = read_file(torch_headers / "ATen/ops" / (*after(pair, "::") + ".h")).value_or("");
    for (const std::string& type : core.unless_operator_takes) {
      if (contains(header, type)) return false;
    }
  }
  return true;
}

}  // namespace

bool uses_torch(const SourceNames& source) { return source.mentions({"torch/*", "ATen/*"}); }

std::optional<NarrowHeaders> narrow_headers(const SourceNames& source, const fs::path& torch_headers, Width width) {
  if (!is_folder(torch_headers / "ATen" / "ops") || source.mentions(narrow_preset().full_when) ||
      tests_torchs_macros(source) || (width == Width::kCore && !fits_core(source, torch_headers))) {
    return std::nullopt;
  }
  NarrowHeaders narrow{{}, narrow_preset().flags};
  for (const HeaderRule& rule : narrow_preset().headers) {
    if ((rule.core && width != Width::kCore) || source.mentions(rule.whole_when)) continue;
    const std::string& name = rule.name;
    std::optional<std::string> header = read_file(torch_headers / name);
    if (!header) header = read_file(torch_headers / "torch/csrc/api/include" / name);
    if (header) {
      narrow.stand_ins[name] = StandIn(rule, source, width).from(*header);
    } else if (!rule.if_present) {
      return std::nullopt;
    }
  }
  return narrow;
}

std::optional<std::string> distrust_narrow(const Strings& files) {
  const auto was_read = [&](const std::string& name) {
    return std::any_of(files.begin(), files.end(), [&](const std::string& file) { return file.ends_with("/" + name); });
  };
  for (const auto& [header, needed] : narrow_preset().must_accompany) {
    if (was_read(header) && !was_read(needed)) return fmt::format("{} was read without {}", header, needed);
  }
  return std::nullopt;
}

}  // namespace cuext
