// presets/removed_python.toml: names that Python and well-known packages no longer have.
#pragma once

#include "probes/storage/json.hpp"

namespace cuext {

/// One name of a row. docs/development/adding-rules.md describes the fields.
struct RemovedName {
  std::string name;
  std::string since;
  std::string to;
  std::string value;
  std::string function;
  std::string advice;
  int positional = 0;
  Strings keywords;
};
CUEXT_JSON(RemovedName, name, since, to, value, function, advice, positional, keywords)

const std::vector<RemovedName>& removed_names();

}  // namespace cuext
