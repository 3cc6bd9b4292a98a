// What a log reveals besides its symptoms: paths, versions, archs and names, which make the advice specific.
#pragma once

#include "cli/explain/scanner.hpp"

namespace cuext {

using ClueValues = std::map<std::string, std::string>;

/// The clues of presets/logs.toml, each looked for when it is first wanted.
class Clues {
 public:
  /// `given` holds what is known from elsewhere, for where the log is silent.
  Clues(const Sighting& sighting, std::string_view head, const ClueValues& given)
      : sighting_(sighting), head_(head), given_(given) {}

  std::optional<std::string> find(const std::string& name);
  /// `text` with each {name} replaced; nothing if one is unknown.
  std::optional<std::string> fill(std::string_view text);
  /// A line for each tool and version that the log itself names.
  Strings evidence();

 private:
  std::optional<std::string> read(const std::string& name) const;
  std::optional<std::string> of_missing_name(const std::string& name) const;
  std::optional<std::string> derive(const std::string& name);

  const Sighting& sighting_;
  std::string_view head_;
  const ClueValues& given_;
  std::map<std::string, std::optional<std::string>> known_;
};

}  // namespace cuext
