// What a repository's README and install scripts say to install and to run.
#pragma once

#include "cli/targets/requirement.hpp"

namespace cuext {

struct Instructions {
  Requirements required;              // not yet parsed
  std::vector<Requirement> optional;  // which only tell where an import comes from
  Strings files;                      // of requirements, that they give to pip or conda
  Strings scripts;                    // that they start with Python, once for each time
  Strings modules;                    // those of them that they start with -m
  std::string text;                   // all of them, in lower case
};

Instructions read_instructions(const fs::path& root);

}  // namespace cuext
