#include "probes/source/preprocessed.hpp"

#include <unordered_map>

#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

/// The lexer gives these a character at a time. >> stays two, since it may close two lists of arguments.
bool continues_operator(std::string_view before, std::string_view token) {
  if (before.data() + before.size() != token.data() || token.size() != 1) return false;
  switch (token[0]) {
    case '=':
      return before == "=" || before == "!" || before == "<" || before == ">";
    case '>':
      return before == "<=";
    case '.':
      return before == "." || before == "..";
    case '<':
    case '&':
    case '|':
      return before == token;
    default:
      return false;
  }
}

/// The file in # 12 "src/a.h" 2
std::optional<std::string_view> marked_file(std::string_view directive) {
  const size_t first = directive.find('"');
  if (directive.size() < 3 || !is_digit(directive[2]) || first == std::string_view::npos) return std::nullopt;
  return directive.substr(first + 1, directive.rfind('"') - first - 1);
}

}  // namespace

std::optional<Preprocessed> read_preprocessed(std::string_view text, const OriginOf& origin_of) {
  Preprocessed result{text, {}, {}};
  std::vector<PreprocessedToken>& tokens = result.tokens;
  tokens.reserve(text.size() / 4);
  std::unordered_map<std::string_view, TokenOrigin> files;
  std::vector<size_t> open;
  TokenOrigin origin = TokenOrigin::kProject;
  Lexer lexer(text);
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    const char first = token[0];
    if (first == '#') {
      const size_t start = text.size() - lexer.left() - 1;
      const std::string_view directive = text.substr(start, text.find('\n', start) - start);
      result.directives.push_back(directive);
      if (const std::optional<std::string_view> file = marked_file(directive)) {
        const auto [known, is_new] = files.try_emplace(*file);
        if (is_new) known->second = origin_of(*file);
        origin = known->second;
      }
      lexer = Lexer(text.substr(start + directive.size()));
      continue;
    }
    if (!tokens.empty() && continues_operator(tokens.back().text, token)) {
      tokens.back().text = {tokens.back().text.data(), tokens.back().text.size() + 1};
      continue;
    }
    if (first == '(' || first == '[' || first == '{') open.push_back(tokens.size());
    if (first == ')' || first == ']' || first == '}') {
      const char opener = first == ')' ? '(' : first == ']' ? '[' : '{';
      if (open.empty() || tokens[open.back()].text[0] != opener) return std::nullopt;
      tokens[open.back()].close = static_cast<std::uint32_t>(tokens.size());
      open.pop_back();
    }
    tokens.push_back({token, 0, origin});
  }
  return open.empty() ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace cuext
