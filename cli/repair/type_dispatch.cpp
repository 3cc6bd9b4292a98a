#include "cli/repair/type_dispatch.hpp"

namespace cuext {
namespace {

bool is_torch_dispatch(std::string_view name) { return name.starts_with("AT_DISPATCH_"); }

bool is_dispatch_helper(const std::vector<Token>& tokens, size_t at) {
  return at >= 2 && tokens[at].text == "scalar_type" && tokens[at - 1].text == "::" && tokens[at - 2].text == "detail";
}

/// True if the tokens before `end` are a tensor's `.type()`, and not a device's.
bool ends_in_type(const std::vector<Token>& tokens, size_t end) {
  if (end < 5 || tokens[end - 3].text != "type" || tokens[end - 2].text != "(") return false;
  const bool of_device = tokens[end - 5].text == "device" || (end >= 7 && tokens[end - 7].text == "device");
  return (tokens[end - 4].text == "." || tokens[end - 4].text == "->") && !of_device;
}

/// The index of the comma or parenthesis after each argument of the call at `at`, up to its first block.
std::vector<size_t> argument_ends(const std::vector<Token>& tokens, size_t at) {
  std::vector<size_t> ends;
  int depth = 0;
  for (size_t i = at + 1; i < tokens.size() && tokens[i].text != "{"; ++i) {
    const std::string_view text = tokens[i].text;
    if (depth == 1 && (text == "," || text == ")")) ends.push_back(i);
    depth += text == "(" ? 1 : text == ")" ? -1 : 0;
    if (depth <= 0) break;
  }
  return ends;
}

/// Goes by the last place before `use` that declares the variable or assigns to it.
bool holds_type(const std::vector<Token>& tokens, size_t use) {
  for (size_t i = use; i-- > 2;) {
    if (tokens[i].text != tokens[use].text) continue;
    const std::string_view declared = tokens[tokens[i - 1].text == "&" ? i - 2 : i - 1].text;
    if (declared == "DeprecatedTypeProperties") return true;
    if (declared == "ScalarType") return false;
    if (tokens[i + 1].text != "=" || tokens[i + 2].text == "=") continue;
    size_t end = i;
    while (end < use && tokens[end].text != ";") ++end;
    return ends_in_type(tokens, end);
  }
  return false;
}

/// Adds the macros of `text` whose bodies name torch's dispatch, or one of `macros`.
void add_dispatch_macros(std::string_view text, Strings& macros) {
  const std::vector<Token> tokens = tokens_of(text);
  std::string_view macro;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind != Token::Kind::kCode || !token.in_directive) {
      macro = token.kind == Token::Kind::kDefined ? token.text : "";
    } else if (!macro.empty() && !has(macros, macro) &&
               (is_torch_dispatch(token.text) || is_dispatch_helper(tokens, i) || has(macros, token.text))) {
      macros.emplace_back(macro);
    }
  }
}

}  // namespace

std::optional<size_t> type_in_torch_dispatch(const std::vector<Token>& tokens, size_t at) {
  if (!is_torch_dispatch(tokens[at].text)) return std::nullopt;
  for (const size_t end : argument_ends(tokens, at)) {
    if (ends_in_type(tokens, end) && tokens[end].text == ",") return end - 3;
    if (tokens[end - 1].text == "\"") break;
  }
  return std::nullopt;
}

Strings own_dispatch_macros(const std::map<std::string, std::string>& texts) {
  Strings macros;
  for (bool has_grown = true; has_grown;) {
    const size_t before = macros.size();
    for (const auto& entry : texts) {
      const auto is_named = [&](const std::string& name) { return contains(entry.second, name); };
      if (is_named("AT_DISPATCH_") || is_named("detail::scalar_type") ||
          std::any_of(macros.begin(), macros.end(), is_named)) {
        add_dispatch_macros(entry.second, macros);
      }
    }
    has_grown = macros.size() > before;
  }
  return macros;
}

bool dispatches_on_type_indirectly(const std::vector<Token>& tokens, size_t at, const Strings& macros) {
  const bool is_torchs = is_torch_dispatch(tokens[at].text);
  if (!is_torchs && !has(macros, tokens[at].text) && !is_dispatch_helper(tokens, at)) return false;
  const std::vector<size_t> ends = argument_ends(tokens, at);
  return std::any_of(ends.begin(), ends.end(), [&](size_t end) {
    const bool is_variable = tokens[end - 1].is_name() && (tokens[end - 2].text == "(" || tokens[end - 2].text == ",");
    return is_variable ? holds_type(tokens, end - 1) : !is_torchs && ends_in_type(tokens, end);
  });
}

}  // namespace cuext
