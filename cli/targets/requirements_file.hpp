// Reading pip's requirement files, and the arguments of `pip install`, which share their options.
#pragma once

#include "cli/targets/requirement.hpp"

namespace cuext {

class RequirementsReader {
 public:
  /// Places are named from `root`.
  explicit RequirementsReader(fs::path root) : root_(std::move(root)) {}

  /// Follows -r and -c, and reads no file twice. `from` is the place that names it. Throws BadInput.
  void read_file(const fs::path& file, const std::string& from = "", bool holds_constraints = false);

  /// One line of such a file, which lies in `folder`.
  void read_line(const std::string& line, const std::string& place, const fs::path& folder, bool is_constraint = false);

  Requirements found;  // not yet parsed
  Strings files;       // that were read

 private:
  fs::path root_;
};

struct PipOption {
  std::string flag;  // its long name; empty for a word that is no option
  std::string value;
};

/// The options and other words of `pip install`.
std::vector<PipOption> read_pip_options(const Strings& words);

bool is_index_option(const std::string& flag);

/// Nothing for a line that is not conda's "name=version=build", with or without its parts; else the name and the
/// specifier that pip would take.
std::optional<std::pair<std::string, std::string>> read_conda_spec(const std::string& text);

}  // namespace cuext
