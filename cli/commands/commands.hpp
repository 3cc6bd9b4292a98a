// The commands: options in, report out. Each adds to `report` as it goes, so a Stop loses nothing found before it.
#pragma once

#include "cli/commands/options.hpp"
#include "cli/report/report.hpp"

namespace cuext {

void doctor(Options& options, Report& report);
void build(Options& options, Report& report);
void verify(Options& options, Report& report);
void toolchain_list(Options& options, Report& report);
void toolchain_install(Options& options, Report& report);
/// Both `env` and `run`: the caller prints the report's variables, or starts the command with them.
void export_pairing(Options& options, Report& report);

}  // namespace cuext
