#include "cli/prebuilt/prebuilt.hpp"

#include "cli/build/plan.hpp"
#include "cli/package/unpack.hpp"
#include "cli/prebuilt/choose.hpp"
#include "probes/binary/elf.hpp"

namespace cuext {

std::string TakenWheel::fingerprint(const std::string& module) const {
  return read_binary(tree.root / module_file(tree, module)).fingerprint.value();
}

void TakenWheel::keep_switches() const {
  for (const std::string& module : switches.empty() ? Strings{} : tree.receipt.modules) {
    cuext::keep_switches(Fingerprint::parse(fingerprint(module)), tree.receipt.files.at(module_file(tree, module)),
                         switches, {}, {}, true);
  }
}

std::list<TakenWheel> take_prebuilt(std::vector<Target>& targets, const PrebuiltRequest& request,
                                    const Machine& machine, Findings& findings) {
  Archs archs = target_gpus(request.archs, machine.driver);
  if (archs.empty() && request.archs) archs = request.archs->list.archs;
  const BuildChoices& asked = request.build.choices;
  const FingerprintPart choices = choice_lines({.repair = asked.repair, .launcher = {}, .line_info = asked.line_info});
  const WheelSource source(request.place, machine.python, findings);
  OutcomeCheck outcome(request.build, machine, std::nullopt);

  std::list<TakenWheel> wheels;
  std::erase_if(targets, [&](const Target& target) {
    TakenWheel& taken = wheels.emplace_back(target);
    const std::optional<PrebuiltWheel> wheel =
        choose_prebuilt(source, {target, machine, archs, choices, outcome}, taken.scratch.path(), findings);
    if (!wheel) {
      wheels.pop_back();
      return false;
    }
    taken.tree = wheel->tree;
    taken.switches = wheel->switches;
    set_source(taken.tree, target.source);
    return true;
  });
  return wheels;
}

}  // namespace cuext
