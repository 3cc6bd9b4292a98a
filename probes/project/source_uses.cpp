#include "probes/project/source_uses.hpp"

#include "probes/project/lexer.hpp"

namespace cuext {
namespace {

struct Token {
  std::string_view text;
  int line;
};

/// The name of an included header comes as one token.
std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  Lexer lexer(text);
  int line = 1;
  size_t counted = 0;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    for (; counted < text.size() - lexer.left(); ++counted) {
      if (text[counted] == '\n') ++line;
    }
    const bool is_include = token == "include" && !tokens.empty() && tokens.back().text == "#";
    tokens.push_back({token, line});
    if (is_include) tokens.push_back({lexer.header_name(), line});
  }
  return tokens;
}

/// For each line, from 1, whether the one before ends in a backslash.
std::vector<bool> continued_lines(std::string_view text) {
  std::vector<bool> continued = {false, false};
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    continued.push_back(text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r"));
  }
  return continued;
}

void keep(std::optional<Use>& kept, const Use& use) {
  if (!kept || (kept->conditional && !use.conditional)) kept = use;
}

void keep(std::map<std::string, Use>& uses, std::string_view name, const Use& use) {
  Use& kept = uses.emplace(name, use).first->second;
  if (kept.conditional && !use.conditional) kept = use;
}

/// True if, in the call that opens at `open`, an argument before the quoted name ends in `.type()`.
bool switches_on_type(const std::vector<Token>& tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    depth += text == "(" ? 1 : text == ")" ? -1 : 0;
    if (depth == 0 || text == "\"" || text == "{") return false;
    if (depth == 1 && text == "," && i >= open + 5 && tokens[i - 3].text == "type" && tokens[i - 2].text == "(" &&
        (tokens[i - 4].text == "." || tokens[i - 4].text == "->")) {
      return true;
    }
  }
  return false;
}

}  // namespace

SourceUses find_uses(std::string_view text) {
  const std::vector<Token> tokens = tokens_of(text);
  const std::vector<bool> continued = continued_lines(text);
  const auto at = [&](size_t i) { return i < tokens.size() ? tokens[i].text : std::string_view(); };
  SourceUses uses;
  std::vector<bool> open_ifs;  // false for an include guard
  int macro_ends = 0;          // the last line of the latest #define
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto& [token, line] = tokens[i];
    const Use use{line, has(open_ifs, true) || line <= macro_ends};
    if (token == "#" && line > macro_ends) {
      const std::string_view directive = at(++i);
      if (directive.starts_with("if")) {
        const bool guard = directive == "ifndef" && at(i + 2) == "#" && at(i + 3) == "define" && at(i + 4) == at(i + 1);
        open_ifs.push_back(!guard);
      } else if (directive == "endif" && !open_ifs.empty()) {
        open_ifs.pop_back();
      } else if (directive == "include") {
        keep(uses.includes, at(++i), use);
      } else if (directive == "define") {
        uses.macros.emplace(at(++i));
      }
      for (macro_ends = line; macro_ends + 1 < std::ssize(continued) && continued[macro_ends + 1];) ++macro_ends;
    } else if (!token.empty() && is_word(token[0]) && !is_digit(token[0]) && at(i - 1) != "." && at(i - 1) != "->") {
      keep(uses.names, token, use);
      if (token.starts_with("AT_DISPATCH_") && switches_on_type(tokens, i + 1)) keep(uses.dispatch_on_type, use);
    }
  }
  return uses;
}

}  // namespace cuext
