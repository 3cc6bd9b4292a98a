// Leaving out of a preprocessed source what its libraries' headers declare and nothing uses.
//
// It goes by names alone: once a name is mentioned, its overloads and specializations stay, in every namespace and in
// every class that stays, but for those that need a class which nothing names. The source's own code always stays.
#pragma once

#include "probes/source/preprocessed.hpp"
#include "probes/util/text.hpp"

namespace cuext {

struct PruningRules {
  OriginOf origin_of;
  Strings implicit_names;    // that a compiler looks up although no code spells them
  Strings attached_pragmas;  // how those pragmas start that belong to the statement or function after them
};

/// One of the ways in which a source was preprocessed. nvcc has one for the host, and one for each arch.
struct PassText {
  std::string text;
  bool is_for_device = false;
};

/// Every line keeps its number. Nothing if the brackets of a pass don't match.
std::optional<Strings> prune(const std::vector<PassText>& passes, const PruningRules& rules);

}  // namespace cuext
