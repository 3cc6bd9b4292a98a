#include "cli/repair/port_match.hpp"

#include "cli/repair/type_dispatch.hpp"
#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

using Tokens = std::vector<Token>;

bool is_member_access(std::string_view token) { return token == "." || token == "->"; }

bool starts_operand(std::string_view word) { return has(Strings{"return", "else", "do", "case", "throw"}, word); }

/// The index of the `closer` that ends the argument at `start`.
std::optional<size_t> end_of_argument(const Tokens& tokens, size_t start, const std::string& closer, bool in_angles) {
  int depth = 0;
  for (size_t i = start; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (depth == 0 && text == closer) return i == start ? std::nullopt : std::optional(i);
    if (text == "(" || text == "[" || text == "{" || (in_angles && text == "<")) ++depth;
    if (text == ")" || text == "]" || text == "}" || (in_angles && text == ">")) --depth;
    if (depth < 0 || (depth == 0 && (text == "," || text == ";"))) break;
  }
  return std::nullopt;
}

/// The index of the bracket that the one at `at` closes.
std::optional<size_t> opener_of(const Tokens& tokens, size_t at) {
  int depth = 0;
  for (size_t i = at + 1; i-- > 0;) {
    if (tokens[i].text == ")" || tokens[i].text == "]") ++depth;
    if ((tokens[i].text == "(" || tokens[i].text == "[") && --depth == 0) return i;
  }
  return std::nullopt;
}

/// Where the object starts whose member the token at `access` selects.
std::optional<size_t> start_of_object(const Tokens& tokens, size_t access) {
  std::optional<size_t> start;
  for (size_t end = access; end > 0;) {
    const Token& last = tokens[end - 1];
    if (last.text == ")" || last.text == "]") {
      const std::optional<size_t> opener = opener_of(tokens, end - 1);
      if (!opener) return std::nullopt;
      if (start && tokens[*start].text == "(" && last.text == ")") break;  // a cast or a condition
      start = end = *opener;
    } else if (last.is_name() && !starts_operand(last.text)) {
      start = --end;
      if (end == 0 || (!is_member_access(tokens[end - 1].text) && tokens[end - 1].text != "::")) break;
      if (tokens[--end].text == "::") start = end;
    } else {
      break;
    }
  }
  return start;
}

bool spells_word(std::string_view token, std::string_view word) {
  return word.size() > 1 && word.ends_with('*') ? token.starts_with(word.substr(0, word.size() - 1)) : token == word;
}

std::optional<PortMatch> match_pattern(const PortRule& rule, const Tokens& tokens, size_t first,
                                       std::string_view text) {
  const Strings& words = rule.words;
  const auto spelled = [&](size_t from, size_t end) {
    return text.substr(tokens[from].begin, tokens[end - 1].end - tokens[from].begin);
  };
  if (!spells_word(tokens[first].text, words[0])) return std::nullopt;
  std::string replacement = rule.to;
  size_t at = first;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with('$')) {
      if (at == tokens.size() || !spells_word(tokens[at++].text, words[i])) return std::nullopt;
      continue;
    }
    const std::optional<size_t> end = end_of_argument(tokens, at, words.at(i + 1), has(words, "<"));
    if (!end) return std::nullopt;
    replacement = replace_all(replacement, words[i], spelled(at, *end));
    at = *end;
  }
  const std::string_view previous = first > 0 && is_identifier(words[0]) ? tokens[first - 1].text : "";
  if (is_member_access(previous)) return std::nullopt;
  if (previous == "::") {
    if (first > 1 && tokens[first - 2].is_name() && tokens[first - 2].end == tokens[first - 1].begin)
      return std::nullopt;  // of another namespace
    --first;
  }
  if (contains(rule.to, "$0")) {
    const std::optional<size_t> object = start_of_object(tokens, first);
    if (!object) return std::nullopt;
    replacement = replace_all(replacement, "$0", spelled(*object, first));
    first = *object;
  }
  return PortMatch{first, at - 1, rule.kind == PortRule::Kind::kRewrite ? std::optional(replacement) : std::nullopt};
}

std::optional<PortMatch> match_at(const PortRule& rule, const Tokens& tokens, size_t at, std::string_view text) {
  const Token& token = tokens[at];
  if (rule.kind == PortRule::Kind::kHeader) {
    if (token.kind != Token::Kind::kHeader || token.text != rule.from) return std::nullopt;
    return PortMatch{at, at, rule.to};
  }
  if (token.kind != Token::Kind::kCode) return std::nullopt;
  if (rule.kind == PortRule::Kind::kDispatchOnType) {
    const std::optional<size_t> type = type_in_torch_dispatch(tokens, at);
    return type ? std::optional(PortMatch{*type, *type, "scalar_type"}) : std::nullopt;
  }
  if (rule.kind == PortRule::Kind::kOwnDispatch) {
    if (!dispatches_on_type_indirectly(tokens, at, rule.words)) return std::nullopt;
    return PortMatch{at, at, std::nullopt};
  }
  return match_pattern(rule, tokens, at, text);
}

/// True if a function's parameters open at `open`, and its body follows.
bool body_follows(const Tokens& tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i + 1 < tokens.size(); ++i) {
    depth += tokens[i].text == "(" ? 1 : tokens[i].text == ")" ? -1 : 0;
    if (depth == 0) return i > open && tokens[i + 1].text == "{" && !tokens[i].in_directive;
  }
  return false;
}

}  // namespace

std::vector<PortMatch> find_matches(const PortRule& rule, const Tokens& tokens, std::string_view text) {
  std::vector<PortMatch> matches;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].version_guarded || (rule.top_level && tokens[i].in_braces)) continue;
    std::optional<PortMatch> match = match_at(rule, tokens, i, text);
    if (match && (matches.empty() || match->first > matches.back().last)) matches.push_back(std::move(*match));
  }
  return matches;
}

std::string_view definable_name(const PortRule& rule) {
  const Strings& words = rule.words;
  if (words.empty() || rule.kind == PortRule::Kind::kOwnDispatch) return {};
  const size_t at = is_member_access(words[0]) ? 1 : 0;
  const bool stands_alone = words.size() == at + 1 || (words[at + 1] == "(" && (at == 0 || words.size() <= 4));
  // A rule that renames what the project defines says so by keeping the name in the new one.
  const bool renames = !rule.scope.when.empty() && rule.to.starts_with(words[at]);
  return stands_alone && !renames ? std::string_view(words[at]) : std::string_view();
}

bool defines_name(const PortRule& rule, const Tokens& tokens) {
  const std::string_view name = definable_name(rule);
  if (name.empty()) return false;
  const Strings enders = is_member_access(rule.words[0]) ? Strings{";", "("} : Strings{";", "(", "=", "{", ":"};
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].text != name || tokens[i].version_guarded) continue;
    if (tokens[i].kind == Token::Kind::kDefined) return true;
    if (tokens[i].in_directive || i + 1 == tokens.size()) continue;
    const Token& previous = tokens[i - 1];
    const bool follows_type = previous.is_name() && previous.line == tokens[i].line && !starts_operand(previous.text);
    if ((follows_type && has(enders, tokens[i + 1].text)) || body_follows(tokens, i + 1)) return true;
  }
  return false;
}

}  // namespace cuext
