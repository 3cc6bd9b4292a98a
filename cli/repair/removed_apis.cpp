#include "cli/repair/removed_apis.hpp"

#include "cli/repair/port_match.hpp"
#include "cli/repair/port_selection.hpp"
#include "cli/repair/repair_rules.hpp"
#include "probes/platform/files.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/source/source_uses.hpp"

namespace cuext {
namespace {

constexpr const char* kRemovedTorchApi = "removed-torch-api";
constexpr const char* kRemovedNumpyApi = "removed-numpy-api";

bool is_torch_header(const std::string& name) {
  return matches_any({"ATen/*", "TH/*", "THC/*", "c10/*", "torch/*"}, name);
}

bool is_supplied(std::string_view name) {
  return std::any_of(port_rules().begin(), port_rules().end(),
                     [&](const PortRule& rule) { return rule.kind == PortRule::Kind::kSupply && rule.from == name; });
}

std::string advice_for(const PortRule& rule, std::string_view name) {
  using Kind = PortRule::Kind;
  if (rule.kind == Kind::kDispatchOnType || rule.kind == Kind::kOwnDispatch)
    return "torch's dispatch takes no .type() any more; use .scalar_type()";
  if (rule.kind == Kind::kRefuse) return fmt::format("{} is gone; {}", name, rule.to);
  if (rule.kind == Kind::kSupply || contains(rule.to, "$") || contains(rule.to, "cuext_ports"))
    return fmt::format("{} is gone", name);
  return fmt::format("{} is gone; use {}", name, trim(rule.to));
}

class Checker {
 public:
  Checker(const SourceSet& set, const Machine& machine) : set_(set), machine_(machine) {
    for (const std::string& file : scan_sources(set.root, set.sources, set.include_dirs).files) {
      texts_[file] = read_file(set.root / file).value_or("");
      const SourceUses& uses = files_[file] = find_uses(texts_[file]);
      defined_.insert(uses.macros.begin(), uses.macros.end());
    }
    for (const std::string& flag : set.flags) {
      if (flag.starts_with("-D")) defined_.insert(flag.substr(2, flag.find_first_of("=(") - 2));
    }
  }

  Findings removed_apis(const std::optional<Pairing>& pairing) {
    const bool has_headers = machine_.torch && is_folder(machine_.torch->folder / "include/ATen");
    if (has_headers) add_missing_headers(*machine_.torch);
    for (const auto& [file, rules] : select_ports(texts_, machine_, pairing)) {
      const std::vector<Token> tokens = tokens_of(texts_[file]);
      for (const PortRule& rule : rules) {
        const bool is_covered = rule.kind == PortRule::Kind::kHeader && is_torch_header(rule.from);
        if (!is_covered && (has_headers || rule.id != kRemovedTorchApi)) add_uses(file, rule, tokens);
      }
    }
    Findings findings;
    for (const auto& [id, places] : places_) {
      const bool certain = !places.certain.empty();
      const std::string lacking = id == kRemovedTorchApi   ? "torch " + machine_.torch->version
                                  : id == kRemovedNumpyApi ? "NumPy 2"
                                                           : "CUDA " + pairing.value().toolkit.version.release();
      const std::string summary = fmt::format("{} uses C++ API that {} lacks{}", set_.shown, lacking,
                                              certain ? "" : ", but only under an #if or in a macro");
      findings.push_back(error(id, summary, first_places(certain ? places.certain : places.possible))
                             .as(!certain        ? Severity::kNote
                                 : set_.is_built ? Severity::kError
                                                 : Severity::kWarning));
    }
    return findings;
  }

  /// A guess, since some other standard header may still bring the name in. torch's headers bring them all.
  std::optional<Finding> missing_includes(const Pairing& pairing) const {
    Strings places;
    for (const std::string& source : set_.sources) {
      const SourceNames unit = scan_sources(set_.root, {source}, set_.include_dirs);
      if (std::any_of(unit.includes.begin(), unit.includes.end(), is_torch_header)) continue;
      for (const ImplicitInclude& row : repairs_preset().implicit_includes) {
        const Strings& headers = row.headers;
        const Strings& names = row.names;
        const auto used = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
          return unit.names.contains(name) && !defined_.contains(name);
        });
        if (used == names.end() || !row.is_common() || !row.nvcc.holds(pairing.toolkit.version) ||
            !row.gcc.holds(pairing.compiler.family == "gcc" ? pairing.compiler.version : Version{}) ||
            std::any_of(headers.begin(), headers.end(), [&](auto& name) { return unit.includes.contains(name); })) {
          continue;
        }
        places.push_back(fmt::format("{} uses {} and does not include <{}>", source, *used, headers[0]));
      }
    }
    if (places.empty()) return std::nullopt;
    return note("missing-std-include", fmt::format("{} may rely on includes that newer compilers dropped", set_.shown),
                first_places(places));
  }

 private:
  struct Places {
    Strings certain;
    Strings possible;
  };

  void add_missing_headers(const Torch& torch) {
    for (const auto& [file, uses] : files_) {
      Strings folders = torch_include_folders(torch);
      folders.push_back((set_.root / file).parent_path());
      for (const std::string& folder : set_.include_dirs) folders.push_back(set_.root / folder);
      for (const auto& [header, use] : uses.includes) {
        if (is_torch_header(header) && !any_holds(folders, header))
          add(kRemovedTorchApi, file, use, header + " is no longer among torch's headers");
      }
    }
  }

  /// The first use of each name, or the first that no #if can switch off.
  void add_uses(const std::string& file, const PortRule& rule, const std::vector<Token>& tokens) {
    const bool is_prefix = rule.from.ends_with('*');
    std::map<std::string, Use> uses;
    for (const PortMatch& match : find_matches(rule, tokens, texts_[file])) {
      const Token& token = tokens[match.first];
      const std::string name =
          is_prefix ? std::string(tokens[match.last].text) : trim(rule.from.substr(0, rule.from.rfind('(')));
      if (defined_.contains(name) || (is_prefix && is_supplied(name))) continue;
      const bool in_macro = token.in_directive && token.kind != Token::Kind::kHeader;
      keep_use(uses, name, {token.line, token.under_if || in_macro});
    }
    for (const auto& [name, use] : uses) add(rule.id, file, use, advice_for(rule, replace_all(name, "$1", "...")));
  }

  void add(const std::string& id, const std::string& file, const Use& use, const std::string& what) {
    Places& places = places_[id];
    (use.conditional ? places.possible : places.certain).push_back(fmt::format("{}:{}: {}", file, use.line, what));
  }

  const SourceSet& set_;
  const Machine& machine_;
  std::map<std::string, SourceUses> files_;
  std::set<std::string> defined_;
  SourceTexts texts_;
  std::map<std::string, Places> places_;  // by the finding
};

}  // namespace

Findings check_removed_apis(const SourceSet& set, const Machine& machine, const std::optional<Pairing>& pairing) {
  Checker checker(set, machine);
  Findings findings = checker.removed_apis(pairing);
  if (const std::optional<Finding> includes = pairing ? checker.missing_includes(*pairing) : std::nullopt)
    findings.push_back(*includes);
  return findings;
}

}  // namespace cuext
