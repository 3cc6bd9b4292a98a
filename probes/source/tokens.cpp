#include "probes/source/tokens.hpp"

#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

constexpr size_t kLongestTable = 1024;

/// Of an #if, together with those around it.
struct OpenIf {
  bool is_conditional = false;  // an include guard is not
  bool on_version = false;
  bool is_within_off = false;
  std::optional<bool> holds{};  // if that is known of this branch

  bool is_off() const { return is_within_off || holds == false; }
};

/// The value of a condition that is 0, or that asks only whether the code is compiled for AMD's GPUs.
std::optional<bool> known_value(std::string_view directive, std::string_view condition) {
  Lexer lexer(condition);
  bool is_negated = directive == "ifndef";
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    const bool is_amds = token.starts_with("__HIP") || token.ends_with("_HIP") || token.ends_with("_ROCM");
    is_negated |= token == "!";
    if (!is_amds && token != "defined" && !contains("()!|&", token) && trim(condition) != "0") return std::nullopt;
  }
  return is_negated;
}

bool asks_for_version(std::string_view condition) {
  // At these archs, functions came and went.
  if (contains(condition, "__CUDA_ARCH__") && (contains(condition, "600") || contains(condition, "700"))) return true;
  return contains(condition, "VERSION") || contains(condition, "_VER_") || contains(condition, "__has_include") ||
         contains(condition, " TORCH_") || contains(condition, "(TORCH_");
}

/// True if "#define NAME" follows the "NAME" at which `lexer` stands.
bool opens_include_guard(Lexer lexer) {
  const std::string_view name = lexer.next();
  return lexer.next() == "#" && lexer.next() == "define" && lexer.next() == name && !name.starts_with("TORCH_CHECK");
}

void follow_conditional(std::string_view directive, const Lexer& lexer, std::vector<OpenIf>& open) {
  if (directive.starts_with("if")) {
    const bool guard = directive == "ifndef" && opens_include_guard(lexer);
    const OpenIf outer = open.empty() ? OpenIf{} : open.back();
    open.push_back({outer.is_conditional || !guard,
                    outer.on_version || (!guard && asks_for_version(lexer.rest_of_line())), outer.is_off(),
                    guard ? std::nullopt : known_value(directive, lexer.rest_of_line())});
  } else if (directive.starts_with("el") && !open.empty()) {
    OpenIf& inner = open.back();
    inner.is_within_off |= inner.holds == true;
    inner.on_version |= directive == "elif" && asks_for_version(lexer.rest_of_line());
    inner.holds = directive == "elif" ? known_value(directive, lexer.rest_of_line()) : std::nullopt;
  } else if (directive == "endif" && !open.empty()) {
    open.pop_back();
  }
}

}  // namespace

bool Token::is_name() const { return kind == Kind::kCode && is_identifier(text); }

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<OpenIf> open;
  Lexer lexer(text);
  int line = 1;
  size_t counted = 0;
  size_t directive_ends = 0;
  size_t in_table = 0;
  int braces = 0;
  const auto add = [&](std::string_view token, size_t end, Token::Kind kind) {
    const auto begin = static_cast<size_t>(token.data() - text.data());
    for (; counted < begin; ++counted) line += text[counted] == '\n' ? 1 : 0;
    const OpenIf inner = open.empty() ? OpenIf{} : open.back();
    const bool in_directive = begin < directive_ends;
    const Token added{
        token,     begin, end, line, kind, in_directive, inner.is_conditional, inner.on_version || inner.is_off(),
        braces > 0};
    if (!in_directive) braces += token == "{" ? 1 : token == "}" ? -1 : 0;
    // Of a long table of numbers, as generated headers have, the start and the last token are enough.
    in_table = kind == Token::Kind::kCode && (is_digit(token[0]) || token == "," || token == "." || token == "-")
                   ? in_table + 1
                   : 0;
    if (in_table > kLongestTable) tokens.pop_back();
    tokens.push_back(added);
  };
  const auto position = [&] { return text.size() - lexer.left(); };
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (token != "#" || position() <= directive_ends) {
      add(token, position(), Token::Kind::kCode);
      continue;
    }
    directive_ends = position() + lexer.rest_of_line().size();
    add(token, position(), Token::Kind::kDirective);
    if (trim(lexer.rest_of_line()).empty()) continue;
    const std::string_view directive = lexer.next();
    if (directive.empty()) break;
    add(directive, position(), Token::Kind::kDirective);
    follow_conditional(directive, lexer, open);
    if (directive == "line") line = static_cast<int>(parse_number(trim(lexer.rest_of_line())).value_or(line + 1)) - 1;
    const bool is_include = directive == "include";
    const std::string_view name = is_include ? lexer.header_name() : directive == "define" ? lexer.next() : "";
    if (name.empty()) continue;
    add(name, position() - (is_include ? 1 : 0), is_include ? Token::Kind::kHeader : Token::Kind::kDefined);
  }
  return tokens;
}

}  // namespace cuext
