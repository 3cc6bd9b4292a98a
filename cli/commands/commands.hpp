// The commands: options in, report out. Each adds to `report` as it goes, so a Stop loses nothing found before it.
#pragma once

#include "cli/commands/options.hpp"
#include "cli/report/report.hpp"

namespace cuext {

void doctor(Options& options, Report& report);
void build(Options& options, Report& report);
void verify(Options& options, Report& report);

/// Chooses and proves a pairing, and adds it to `report` with every finding on the way there.
void report_pairing(const Options& options, const Machine& machine, Report& report);

}  // namespace cuext
