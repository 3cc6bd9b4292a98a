#include "probes/source/source_uses.hpp"

#include "probes/source/tokens.hpp"

namespace cuext {

void keep_use(std::map<std::string, Use>& uses, std::string_view name, const Use& use) {
  Use& kept = uses.emplace(name, use).first->second;
  if (kept.conditional && !use.conditional) kept = use;
}

SourceUses find_uses(std::string_view text) {
  SourceUses uses;
  for (const Token& token : tokens_of(text)) {
    if (token.kind == Token::Kind::kHeader) keep_use(uses.includes, token.text, {token.line, token.under_if});
    if (token.kind == Token::Kind::kDefined) uses.macros.emplace(token.text);
  }
  return uses;
}

}  // namespace cuext
