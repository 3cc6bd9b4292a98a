#include "cli/steps/prebuilt.hpp"

#include "cli/pairing/targets.hpp"
#include "cli/prebuilt/choose.hpp"
#include "cli/steps/aliases.hpp"
#include "cli/steps/delivery.hpp"
#include "cli/steps/survey.hpp"
#include "cli/wheel/copy_out.hpp"
#include "cli/wheel/install.hpp"
#include "cli/wheel/unpack.hpp"
#include "probes/binary/elf.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"

namespace cuext {

void deliver_prebuilt(std::vector<Target>& targets, Options& options, Report& report) {
  const Machine machine = survey_runtime(options);
  check_destination(options, machine.python);
  Archs archs =
      named_archs(options) ? parse_named_archs(*options.archs, machine.driver) : visible_archs(machine.driver);
  if (archs.empty() && options.archs) archs = parse_archs_if_any(options.archs->value);
  const Shelf shelf(*options.prebuilt, machine.python, report.findings);
  std::erase_if(targets, [&](const Target& target) {
    const TempFolder scratch = make_scratch();
    std::optional<Tree> tree = choose_prebuilt(shelf, {target.folder, machine, archs}, scratch.path(), report.findings);
    if (!tree) return false;
    if (report.exit_status(options.strict) != 0) return true;
    set_source(*tree, target.source);
    check_alias_of(target, *tree, options);
    if (options.out) check_out(*tree, *options.out);
    const fs::path root = deliver(*tree, options, machine.python, report.findings);
    for (const std::string& name : tree->receipt.modules) {
      const std::string file = module_file(*tree, name);
      const std::string fingerprint = read_binary(root / file).fingerprint.value_or("");
      const std::string state =
          fmt::format("taken from the wheel {}{}", tree->stem, options.install ? ", and installed" : "");
      report.modules.push_back({name, root / file, sha256(fingerprint), true, state, split(fingerprint, "\n"),
                                std::map<std::string, std::string>{}});
    }
    deliver_alias_of(target, options, machine.python, report);
    return true;
  });
}

}  // namespace cuext
