// Where the rule of a port matches a file's tokens.
#pragma once

#include "cli/repair/ports.hpp"
#include "probes/source/tokens.hpp"

namespace cuext {

struct PortMatch {
  size_t first;  // the tokens that it covers
  size_t last;
  std::optional<std::string> replacement;  // none if they stay
};

/// In order, and without overlaps. `tokens` are those of `text`. What a version guard holds is left out.
std::vector<PortMatch> find_matches(const PortRule& rule, const std::vector<Token>& tokens, std::string_view text);

/// The name that a project may define itself, so that `rule` is not for it; empty if there is none.
std::string_view definable_name(const PortRule& rule);
bool defines_name(const PortRule& rule, const std::vector<Token>& tokens);

}  // namespace cuext
