// The shell commands in a repository's README and install scripts. They are read, and never run.
#pragma once

#include "probes/util/text.hpp"

namespace cuext {

struct ShellLine {
  Strings words;  // without variables' assignments, sudo and redirections before or after them
  std::string place;
  bool starts_block = false;  // the working folder is the repository's again
  bool is_optional = false;   // its comment or its heading says so, or it is not in the part on installing
};

/// The README, the install pages and the install scripts, in that order.
std::vector<fs::path> instruction_files(const fs::path& root);

std::vector<ShellLine> read_shell_lines(const fs::path& file, const fs::path& root);

}  // namespace cuext
