#include "cli/commands/setup_builds.hpp"

#include <set>

#include "cli/commands/build.hpp"
#include "cli/commands/verify_run.hpp"

namespace cuext {
namespace {

std::vector<Target> built_targets(const Provisioned& done) {
  std::vector<Target> targets;
  for (const SourcePackage& each : done.sources) {
    if (each.target && each.state == SourcePackage::State::kInstalled) targets.push_back(*each.target);
  }
  return targets;
}

}  // namespace

void SetupBuilds::add_new(const Findings& findings) const {
  for (const Finding& finding : findings) {
    const auto is_same = [&](const Finding& other) {
      return other.id == finding.id && other.summary == finding.summary;
    };
    if (std::ranges::none_of(report.findings, is_same)) report.findings.push_back(finding);
  }
}

Failures SetupBuilds::run(const std::vector<Target>& targets, const Destination& destination) const {
  if (targets.empty()) return {};
  BuildFlags asked = flags;
  asked.targets = {root};
  asked.found = targets;
  asked.keep_going = asked.fetch_toolchain = true;
  asked.settings.strict = false;  // a repair is a warning
  Report built;
  Failures failures;
  try {
    BuildRun run(asked, BuildRun::Purpose::kThisMachine, destination, built);
    with_cache(cache_limit(), built, [&] {
      const std::list<PrebuiltGroup> wheels =
          prebuilt ? take_wheels(run, *prebuilt, built) : std::list<PrebuiltGroup>{};
      if (run.groups.empty() || (run.describe() && run.plan())) {
        run.compile();
        deliver(run, wheels, built);
      }
    });
    failures = run.failures();
  } catch (const Stop& stop) {
    built.findings.push_back(stop.finding);
  }
  // An error that is no project's has stopped them all.
  const auto cause = std::ranges::find(built.findings, Severity::kError, &Finding::severity);
  for (const Target& target : cause == built.findings.end() ? std::vector<Target>{} : targets)
    failures.push_back({target.source, *cause});
  std::erase_if(built.findings, [](const Finding& each) { return each.severity == Severity::kError; });
  add_new(built.findings);
  if (!report.pairing) report.pairing = built.pairing;
  return failures;
}

Failures SetupBuilds::build(const std::vector<const SourcePackage*>& packages) const {
  Failures failures;
  const auto remaining = [&](const std::function<bool(const SourcePackage&)>& is_wanted) {
    std::vector<Target> targets;
    for (const SourcePackage* each : packages) {
      const auto is_its = [&](const Failure& failure) { return failure.source == each->target->source; };
      if (is_wanted(*each) && std::ranges::none_of(failures, is_its)) targets.push_back(*each->target);
    }
    return targets;
  };
  // Fetched sources are shared between environments, so nothing is built in place there.
  const auto is_editable = [&](const SourcePackage& each) {
    return each.asked.editable && is_within(each.folder, root);
  };
  const auto is_copied = [&](const SourcePackage& each) { return !is_editable(each); };
  if (!remaining(is_editable).empty() && !remaining(is_copied).empty())
    failures = run(remaining([](const SourcePackage&) { return true; }), {});
  append(failures, run(remaining(is_copied), {.install = true}));
  append(failures, run(remaining(is_editable), {.install = true, .editable = true}));
  return failures;
}

Findings SetupBuilds::verify(const Provisioned& done, const Repository& repository) const {
  const std::vector<Target> targets = built_targets(done);
  const SettingsRequest asked{flags.settings, flags.from.has_value()};
  VerifyRun verify{flags.settings, {group_targets(asked, {{root, root}}).front().settings, {}}, flags.from};
  if (!targets.empty()) verify.settings.groups = group_targets(asked, targets);
  verify.fetch_toolchain = true;
  verify.fixes = [&](const Rebuild& each) {
    return each.source.starts_with('/') ? std::ranges::find(targets, each.source, &Target::source) != targets.end()
                                        : !flags.locked;
  };
  Report verified;
  std::set<std::string> reached;  // most repositories have files that nothing runs any more
  for (const ScriptImports& script : repository.scripts) reached.insert(script.files.begin(), script.files.end());
  Scope scope{root, targets, reached.empty() ? repository.files : Strings(reached.begin(), reached.end())};
  // A library such as Open3D brings binaries for one torch that it loads only on request. Its import is tried instead.
  for (const auto& entry : known_packages().on_index) {
    if (!known_packages().is_extension(entry.first) && !has(Strings{"torchvision", "torchaudio"}, entry.first))
      scope.passed_over.push_back(entry.first);
  }
  verify.run(scope, verified);
  std::erase_if(verified.findings,
                [](const Finding& each) { return each.id == "submodule-missing" || each.id == "no-fingerprint"; });
  report.modules = verified.modules;
  report.calls = verified.calls;
  if (!verified.rebuilt->empty()) report.rebuilt = verified.rebuilt;
  return verified.findings;
}

std::string SetupBuilds::lock(const Provisioned& done) const {
  BuildFlags asked = flags;
  asked.targets = {root};
  asked.found = built_targets(done);
  asked.settings.strict = false;
  if (asked.found.empty()) return fmt::format("# Written by cuext setup --lock.\nschema = {}\n", Lock::kSchema);
  Report planned;
  BuildRun run(asked, BuildRun::Purpose::kLock, {}, planned);
  std::string text;
  with_cache(cache_limit(), planned, [&] {
    if (!run.describe() || !run.plan()) throw Stop(planned.ranked().at(0));
    text = lock_text(run.lock());
  });
  return text;
}

}  // namespace cuext
