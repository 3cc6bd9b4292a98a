#include "cli/environment/forks.hpp"

#include "cli/findings/progress.hpp"
#include "cli/targets/fetched_sources.hpp"
#include "cli/targets/git.hpp"
#include "cli/verify/calls.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// The first call that the fork's Python wrapper would refuse; empty if there is none.
std::string first_misfit(const KnownSource& fork, const fs::path& root, const Strings& files, const Pip& pip) {
  const fs::path wrapper = fetch_source({.text = fork.url, .url = fork.url}, pip) / fork.module;
  std::vector<CheckedModule> modules(1);
  modules[0].wrappers[fork.module] = wrapper;
  const Callers callers = find_callers(pip.python(), {root, files, {fork.module + "._C"}, modules[0].wrappers});
  for (const CallVerdict& verdict : judge_calls(callers, modules)) {
    if (!verdict.mismatch || !is_within(verdict.call->file, root)) continue;
    return fmt::format("{} {} {}", place_of(verdict.call->file, verdict.call->line, root), verdict.mismatch->caller,
                       verdict.callee);
  }
  return "";
}

}  // namespace

std::vector<KnownSource> candidate_sources(const std::string& module, const fs::path& root,
                                           const Instructions& instructions, const Declarations& declarations) {
  std::vector<KnownSource> known = known_packages().sources_of_module(module);
  for (const Requirement& each : declarations.optional) {
    if (!is_url(each.url) || likely_name(each) != known.at(0).name) continue;
    return {{module, known[0].name, each.url, known[0].is_extension, ""}};
  }
  if (known.size() == 1) return known;
  std::string text = instructions.text + lower(read_script(root / ".gitmodules"));
  for (const std::string& file : declarations.files) text += lower(read_script(file));
  std::vector<KnownSource> linked = known;
  std::erase_if(linked, [&](const KnownSource& each) {
    return !contains(replace_all(text, ":", "/"), GitUrl::of(each.url).value().identity());
  });
  return linked.empty() ? known : linked;
}

KnownSource choose_fork(const std::vector<KnownSource>& candidates, const fs::path& root, const Strings& files,
                        const Pip& pip) {
  if (candidates.size() == 1) return candidates[0];
  const std::string& module = candidates.at(0).module;
  progress(fmt::format("comparing the calls of {} with {} forks", module, candidates.size()));
  std::vector<KnownSource> fitting;
  Strings evidence;
  for (const KnownSource& fork : candidates) {
    try {
      const std::string misfit = first_misfit(fork, root, files, pip);
      misfit.empty() ? fitting.push_back(fork) : evidence.push_back(fmt::format("not {}: {}", fork.url, misfit));
    } catch (const Stop& stop) {
      // One that is gone is no candidate. One that only can't be reached now might be the right one.
      static const Pattern is_gone("not found|could not read Username|not appear to be a git|find remote ref");
      if (!is_gone.is_in(join(stop.finding.evidence, "\n"))) throw;
      evidence.push_back(stop.finding.summary);
    }
  }
  if (fitting.empty())
    throw Stop(
        error("fork-unclear", fmt::format("no known fork of {} fits the calls", module), first_places(evidence)));
  const auto differs = [&](const KnownSource& fork) { return fork.meaning != fitting[0].meaning; };
  if (std::none_of(fitting.begin(), fitting.end(), differs)) return fitting[0];
  Finding finding = error("fork-unclear", fmt::format("{} forks of {} fit the calls, and they give different results",
                                                      fitting.size(), module));
  for (const KnownSource& fork : fitting) finding.evidence.push_back(fmt::format("{}: {}", fork.meaning, fork.url));
  throw Stop(finding);
}

}  // namespace cuext
