#include "cli/repair/rewrite.hpp"

#include <map>

#include "cli/repair/port_match.hpp"
#include "probes/util/encoding.hpp"

namespace cuext {
namespace {

constexpr int kMostPasses = 4;  // a match within another's argument needs a further one

std::string described(const PortRule& rule, std::string_view name) {
  using Kind = PortRule::Kind;
  if (rule.kind == Kind::kDispatchOnType) return "AT_DISPATCH's .type() becomes .scalar_type()";
  if (rule.kind == Kind::kOwnDispatch) return fmt::format("{} takes .type() through {}", name, rule.include);
  if (rule.kind == Kind::kSupply) return fmt::format("{} comes from {}", rule.from, rule.include);
  std::string what = fmt::format("{}{} becomes {}", contains(rule.to, "$0") ? "$0" : "", rule.from, rule.to);
  for (size_t i = 0; i < 4; ++i) what = replace_all(what, fmt::format("${}", i), std::string(1, "XABC"[i]));
  return trim(what);
}

const char* line_end(std::string_view text) { return contains(text, "\r\n") ? "\r\n" : "\n"; }

/// False if the rule leaves the text as it is.
bool apply(const PortRule& rule, Rewritten& result) {
  const std::string before = result.text;
  const std::vector<Token> tokens = tokens_of(before);
  std::vector<PortMatch> matches = find_matches(rule, tokens, before);
  if (matches.empty()) return false;
  if (!rule.include.empty()) result.includes.insert(rule.include);
  if (!matches[0].replacement) matches.resize(1);
  std::reverse(matches.begin(), matches.end());  // so that the offsets of those still to come hold
  for (const PortMatch& match : matches) {
    const Token& first = tokens[match.first];
    const Token& last = tokens[match.last];
    result.changes.push_back({rule.id, first.line, described(rule, first.text)});
    if (!match.replacement) return false;
    std::string text = *match.replacement;
    for (long lost = last.line - first.line - std::count(text.begin(), text.end(), '\n'); lost > 0; --lost) {
      text.append(first.in_directive ? " \\" : "").append(line_end(before));
    }
    result.text.replace(first.begin, last.end - first.begin, text);
  }
  return true;
}

/// True if a file includes `header` whatever the macros are, and before its line `line`.
bool includes_before(const std::vector<Token>& tokens, const std::string& header, int line) {
  return std::any_of(tokens.begin(), tokens.end(), [&](const Token& token) {
    return token.kind == Token::Kind::kHeader && !token.under_if && token.text == header && token.line <= line;
  });
}

}  // namespace

Rewritten rewrite(std::string text, const std::vector<PortRule>& rules) {
  Rewritten result{std::move(text), {}, {}};
  std::map<std::string, int> needed_from;
  for (const PortRule& rule : rules) {
    if (rule.kind == PortRule::Kind::kRefuse) continue;
    const size_t known = result.changes.size();
    for (int pass = 0; pass < kMostPasses && apply(rule, result);) ++pass;
    for (size_t i = known; i < result.changes.size(); ++i) {
      int& line = needed_from.emplace(rule.include, result.changes[i].line).first->second;
      line = std::min(line, result.changes[i].line);
    }
  }
  const std::vector<Token> tokens = tokens_of(result.text);
  std::erase_if(result.includes,
                [&](const std::string& header) { return includes_before(tokens, header, needed_from.at(header)); });
  std::stable_sort(result.changes.begin(), result.changes.end(),
                   [](const Change& a, const Change& b) { return a.line < b.line; });
  return result;
}

std::string add_includes(const std::string& text, const std::set<std::string>& headers, bool keep_numbers) {
  if (headers.empty()) return text;
  const size_t top = bom_length(text);
  size_t at = top;
  int line = 1;
  const std::vector<Token> tokens = tokens_of(std::string_view(text).substr(top));
  for (size_t i = 2; i < tokens.size() && tokens[i - 2].in_directive; ++i) {  // not after code, which may need them
    if (tokens[i].kind != Token::Kind::kHeader || tokens[i].under_if) continue;
    at = top + tokens[i - 2].begin;
    line = tokens[i].line;
    break;
  }
  std::string lines;
  for (const std::string& header : headers) {
    const std::string spelled = header.starts_with(kPortFolder) ? '"' + header + '"' : '<' + header + '>';
    lines += fmt::format("#include {}{}", spelled, line_end(text));
  }
  if (keep_numbers) lines += fmt::format("#line {}{}", line, line_end(text));
  return std::string(text).insert(at, lines);
}

}  // namespace cuext
