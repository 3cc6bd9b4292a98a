// The steps that commands share on the way to a pairing: probing, fetching what is lacking, and choosing.
#pragma once

#include "cli/commands/options.hpp"
#include "cli/report/report.hpp"
#include "probes/toolchain/saved.hpp"

namespace cuext {

/// The file that --from names. Throws BadInput.
SavedFacts load_facts(const fs::path& file);

/// Settles --libtorch and LIBTORCH, for the commands that need no Python. Throws BadInput.
void find_libtorch(Options& options);

class Survey {
 public:
  /// Probes this machine; with --from, it gets the other one's driver and GPUs.
  /// While a slow probe runs, `meanwhile` gets the facts so far and the pairing that is about to be tried.
  explicit Survey(Options& options, const std::function<void(const Machine&, const Pairing&)>& meanwhile = {});
  explicit Survey(SavedFacts facts)
      : machine(std::move(facts.machine)), trials(std::move(facts.trials)), archs(std::move(facts.archs)) {}

  Verdict choose();
  /// Fetches what a build lacks, and nothing else. Throws Stop.
  void fetch_lacking(const ToolRequest& request);
  /// Adds the pairing to `report`, with the findings on the way there and those on the driver and the GPUs.
  /// With `building`, a GPU that can't run the result is only a warning.
  void report_pairing(Report& report, bool building);

  Machine machine;
  Trials trials;
  std::optional<Setting> archs;
};

}  // namespace cuext
