// Advice that works on the machine that a log came from, which may have no cuext and no POSIX shell.
#pragma once

#include "cli/explain/clues.hpp"
#include "cli/findings/finding.hpp"

namespace cuext {

/// Adds the command as that machine takes it. It adds none if the machine lacks the program.
void add_command(Finding& finding, Strings words, Clues& clues);

/// Where cuext does not run, `fix` without the sentences that speak of it.
std::string fix_for_machine(const std::string& fix, Clues& clues);

}  // namespace cuext
