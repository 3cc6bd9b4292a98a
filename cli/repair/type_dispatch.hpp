// The ways in which tensor.type() reaches torch's dispatch macros.
#pragma once

#include <map>

#include "probes/source/tokens.hpp"

namespace cuext {

/// If one of torch's macros is called at `at` with an argument that ends in `.type()`, the index of that `type`.
std::optional<size_t> type_in_torch_dispatch(const std::vector<Token>& tokens, size_t at);

/// The macros in `texts` that lead to torch's dispatch.
Strings own_dispatch_macros(const std::map<std::string, std::string>& texts);

/// True if the call at `at` gives `.type()` to one of `macros`, or a variable that holds it to any dispatch.
bool dispatches_on_type_indirectly(const std::vector<Token>& tokens, size_t at, const Strings& macros);

}  // namespace cuext
