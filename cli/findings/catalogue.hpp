// The catalogue of findings, presets/findings/.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "probes/util/text.hpp"

namespace cuext {

class PresetTable;

/// Patterns as a preset writes them, with alternatives joined by "|". An empty one is absent.
struct FormRule {
  std::string text;
  std::string before;
  std::string after;
};

struct SymptomRule {
  /// A function that has the last word.
  enum class Check { kNone, kRefusedCall, kExtension, kRemovedName, kOfTorch, kOfExtension, kPlainPackage };

  FormRule own;
  std::string form{};  // the name of shared forms in presets/logs.toml, to which `own.text` is given
  std::string near{};
  std::string and_near{};
  std::string unless{};
  std::string weak_near{};
  bool weak = false;
  std::string kind{};
  Check check = Check::kNone;
};

std::string read_alternatives(const PresetTable& table, const std::string& key);
FormRule read_form_rule(const PresetTable& row);
SymptomRule read_symptom_rule(const PresetTable& row);

/// Holds if a log has each clue in `when`, and none in `unless`.
struct ClueCondition {
  Strings when;
  Strings unless;
};

struct SummaryRule {
  ClueCondition condition;
  std::string text;
};

struct Cure {
  ClueCondition condition;
  std::string fix;
  Strings commands;
};

struct CatalogueEntry {
  std::string meaning;
  std::string fix;
  std::string why;
  std::string avoid;
  Strings looks;
  Strings follows;
  std::vector<SymptomRule> symptoms{};
  std::vector<SummaryRule> summaries{};
  std::vector<Cure> cures{};
};

/// Each finding's entry, by its id.
const std::map<std::string, CatalogueEntry>& catalogue();

}  // namespace cuext
