// presets/logs.toml, which describes the fields.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/findings/catalogue.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {

struct ClueRule {
  Strings patterns;
  bool is_local = false;
  bool is_last = false;
  bool is_in_line = false;
};

struct ShownClue {
  std::string clue;
  std::string label;
};

struct ModuleNames {
  Pattern packages{""};
  Pattern compiled{""};
  Pattern compiled_modules{""};
  Pattern inner{""};
  Pattern others{""};
  Pattern not_newer{""};
};

struct LogsPreset {
  std::string prefixes;
  std::string quoted;
  std::vector<SymptomRule> echoes;
  std::vector<SymptomRule> errors;
  std::vector<SymptomRule> tracebacks;
  std::vector<ShownClue> shown;
  std::map<std::string, std::string> phrases;
  std::map<std::string, std::vector<FormRule>> forms;
  std::map<std::string, ClueRule> clues;
  ModuleNames modules;
};
const LogsPreset& logs_preset();

}  // namespace cuext
