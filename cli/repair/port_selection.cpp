#include "cli/repair/port_selection.hpp"

#include <unordered_set>

#include "cli/repair/port_match.hpp"
#include "cli/repair/type_dispatch.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/stage.hpp"
#include "probes/source/header_references.hpp"
#include "probes/source/lexer.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {
namespace {

using WordSet = std::unordered_set<std::string_view>;

bool is_whole_name(std::string_view word) { return is_identifier(word) && !word.ends_with('*'); }

/// Those words of `text` that some rule looks for.
WordSet sought_words(std::string_view text) {
  static const WordSet sought = [] {
    WordSet words = {"type", "DeprecatedTypeProperties"};
    for (const PortRule& rule : port_rules()) words.insert(rule.words.begin(), rule.words.end());
    return words;
  }();
  WordSet found;
  for (size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && is_word(text[end])) ++end;
    if (end > start && sought.contains(text.substr(start, end - start))) found.insert(text.substr(start, end - start));
  }
  return found;
}

/// False if it is quick to tell that `rule` does not match.
bool may_match(const PortRule& rule, std::string_view text, const WordSet& words) {
  const auto is_there = [&](const std::string& part) { return contains(text, part); };
  if (rule.kind == PortRule::Kind::kHeader) return true;
  if (rule.kind == PortRule::Kind::kDispatchOnType || rule.kind == PortRule::Kind::kOwnDispatch) {
    return (words.contains("type") || words.contains("DeprecatedTypeProperties")) &&
           (is_there("AT_DISPATCH_") || is_there("detail::scalar_type") ||
            std::any_of(rule.words.begin(), rule.words.end(), is_there));
  }
  if (rule.from.ends_with('*')) return is_there(rule.from.substr(0, rule.from.size() - 1));
  return std::all_of(rule.words.begin(), rule.words.end(),
                     [&](const std::string& word) { return !is_whole_name(word) || words.contains(word); });
}

bool fits_versions(const PortScope& scope, const Machine& machine, const std::optional<Pairing>& pairing) {
  const auto is_new_enough = [&](const Arch& arch) { return arch.capability >= scope.arch; };
  return scope.torch.holds(torch_version(machine)) &&
         scope.nvcc.holds(pairing ? pairing->toolkit.version : Version{}) &&
         (scope.arch == 0 || (pairing && std::any_of(pairing->archs.begin(), pairing->archs.end(), is_new_enough))) &&
         (scope.unless_trait.empty() || (machine.torch && !has(machine.torch->traits, scope.unless_trait)));
}

/// True if the installed torch has what `rule` would replace, or if that can't be told.
bool torch_still_has(const PortRule& rule, const Machine& machine) {
  const bool has_headers = machine.torch && is_folder(machine.torch->folder / "include/ATen");
  const Strings folders = has_headers ? torch_include_folders(*machine.torch) : Strings{};
  if (rule.kind == PortRule::Kind::kHeader) return any_holds(folders, rule.from);
  if (rule.scope.gone_from.empty()) return false;
  SourceNames declared;
  for (const fs::path folder : folders) scan_text(read_file(folder / rule.scope.gone_from).value_or(""), declared);
  const Strings qualified_name = split(rule.from.substr(0, rule.from.find_first_of("(<")), ":");
  return !has_headers || declared.names.contains(qualified_name.back());
}

class PortSelector {
 public:
  explicit PortSelector(const SourceTexts& texts) : texts_(texts) {
    for (const auto& [file, text] : texts) words_[file] = sought_words(text);
  }

  /// Those of `rules` that match `file`, unless it includes the header that they would supply.
  std::vector<const PortRule*> matching(const std::vector<PortRule>& rules, const std::string& file) const {
    const std::string& text = texts_.at(file);
    std::set<std::string> includes;
    for (const HeaderReference& reference : header_references(text)) includes.insert(reference.name);
    std::vector<const PortRule*> found;
    std::vector<Token> tokens;
    for (const PortRule& rule : rules) {
      const bool supplies = rule.kind == PortRule::Kind::kSupply || rule.kind == PortRule::Kind::kOwnDispatch;
      if ((supplies && includes.contains(rule.include)) || !may_match(rule, text, words_.at(file)) ||
          (rule.kind == PortRule::Kind::kHeader && !includes.contains(rule.from))) {
        continue;
      }
      if (tokens.empty()) tokens = tokens_of(text);
      if (!find_matches(rule, tokens, text).empty()) found.push_back(&rule);
    }
    return found;
  }

  bool fits_project(const PortRule& rule) const {
    const PortScope& scope = rule.scope;
    if ((!scope.when.empty() && !holds_any(scope.when)) || holds_any(scope.unless)) return false;
    return std::none_of(texts_.begin(), texts_.end(), [&](const auto& entry) {
      const std::string path = "/" + entry.first;
      return (rule.kind == PortRule::Kind::kHeader && path.ends_with("/" + rule.from)) ||
             (!scope.library.empty() && contains(path, "/" + scope.library + "/"));
    });
  }

  /// True if `file` may see the project's own definition of the rule's name. Other sources don't see a source's.
  bool has_own(const PortRule& rule, const std::string& file) {
    if (!defining_.contains(&rule)) defining_[&rule] = files_defining(rule);
    const Strings& files = defining_[&rule];
    return std::any_of(files.begin(), files.end(), [&](const std::string& other) {
      return other == file || !stands_alone(other) || !stands_alone(file);
    });
  }

 private:
  Strings files_defining(const PortRule& rule) const {
    Strings files;
    for (const auto& [file, text] : texts_) {
      if (!is_port_header(file) && words_.at(file).contains(definable_name(rule)) &&
          defines_name(rule, tokens_of(text)))
        files.push_back(file);
    }
    return files;
  }

  /// True for a source that no other file includes.
  bool stands_alone(const fs::path& file) const {
    return is_source(file) && !is_header(file) &&
           !holds_any({file.filename().string() + '"', file.filename().string() + '>'});
  }

  bool holds_any(const Strings& parts) const {
    return std::any_of(texts_.begin(), texts_.end(), [&](const auto& entry) {
      return !is_port_header(entry.first) && std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
        return contains(entry.second, part);
      });
    });
  }

  const SourceTexts& texts_;
  std::map<std::string, WordSet> words_;
  std::map<const PortRule*, Strings> defining_;
};

}  // namespace

Strings torch_include_folders(const Torch& torch) {
  return {torch.folder / "include", torch.folder / "include/torch/csrc/api/include"};
}

bool is_port_header(const std::string& file) { return contains("/" + file, fmt::format("/{}", kPortFolder)); }

std::map<std::string, std::vector<PortRule>> select_ports(const SourceTexts& texts, const Machine& machine,
                                                          const std::optional<Pairing>& pairing) {
  std::vector<PortRule> rules;
  for (const PortRule& rule : port_rules()) {
    if (!fits_versions(rule.scope, machine, pairing)) continue;
    rules.push_back(rule);
    if (rule.kind == PortRule::Kind::kOwnDispatch) rules.back().words = own_dispatch_macros(texts);
  }
  PortSelector selector(texts);
  std::map<const PortRule*, bool> is_needed;
  std::map<std::string, std::vector<PortRule>> selected;
  for (const auto& entry : texts) {
    if (is_port_header(entry.first)) continue;
    for (const PortRule* rule : selector.matching(rules, entry.first)) {
      if (!is_needed.contains(rule)) is_needed[rule] = !torch_still_has(*rule, machine) && selector.fits_project(*rule);
      if (is_needed[rule] && !selector.has_own(*rule, entry.first)) selected[entry.first].push_back(*rule);
    }
  }
  return selected;
}

}  // namespace cuext
