// presets/narrow_headers.toml, which describes the fields.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/util/text.hpp"

namespace cuext {

struct OptionalIncludes {
  Strings includes;
  Strings when;
};

struct HeaderRule {
  std::string name;
  bool core = false;
  bool if_present = false;
  bool includes_only = false;
  Strings whole_when;
  std::optional<Strings> operators;  // without a list, all stay
  std::optional<Strings> only;
  Strings without;
  std::vector<OptionalIncludes> optional;
  std::string factories;
  std::string without_functions_of;
  Strings add;
};

struct CoreRules {
  Strings includes;
  Strings unless;
  Strings unless_operator_takes;
};

struct NarrowPreset {
  Strings full_when;
  Strings full_if_tested;
  Strings safe_to_test;
  Strings flags;
  std::map<std::string, std::string> must_accompany;
  CoreRules core;
  std::vector<HeaderRule> headers;
};
const NarrowPreset& narrow_preset();

}  // namespace cuext
