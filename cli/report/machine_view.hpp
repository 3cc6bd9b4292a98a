// The facts of a machine as doctor shows them.
#pragma once

#include "cli/pairing/pairing.hpp"

namespace cuext {

using Rows = std::vector<std::pair<std::string, std::string>>;  // a label and its text

/// Marks the tools that `pairing` uses.
Rows machine_rows(const Machine& machine, const std::optional<Pairing>& pairing);
Json machine_json(const Machine& machine);

}  // namespace cuext
