#include "cli/commands/verify_run.hpp"

#include "cli/commands/build.hpp"
#include "cli/commands/child.hpp"
#include "probes/platform/variables.hpp"

namespace cuext {
namespace {

ChoiceFlags choices_of(const Rebuild& rebuild) { return {rebuild.full_headers, rebuild.no_repair, rebuild.line_info}; }

}  // namespace

VerifyResult VerifyRun::run(const Scope& scope, Report& report) const {
  const Settings& shared = settings.shared;
  VerifyRequest request{.scope = scope,
                        .tools = tool_request(shared, from),
                        .build = checking_request(shared),
                        .archs_for = [this](const fs::path& folder) { return settings.of(folder).archs; },
                        .command_for = [this](const Rebuild& each) { return command_for(each); },
                        .least_failing = shared.strict == true ? Severity::kWarning : Severity::kError};

  // Replacing one copy can bare another fault, but no build is tried twice.
  VerifyResult result;
  std::vector<Rebuild> done;
  for (Findings failures = report.findings;;) {
    report.findings = failures;
    result = run_verification(request, report.findings);
    std::erase_if(result.rebuilds, [&](const Rebuild& each) { return has(done, each) || (fixes && !fixes(each)); });
    if (!fixes || result.rebuilds.empty()) break;
    for (const Rebuild& each : result.rebuilds) append(failures, rebuild(each));
    append(done, result.rebuilds);
    std::erase_if(request.scope.python_files, std::not_fn(is_file));  // a build in place removes frozen copies
  }

  for (const ModuleCheck& check : result.modules)
    report.modules.push_back(
        {check.name, check.copies.at(0).copy.file, check.fingerprint, false, check.state, {}, check});
  report.calls = result.calls;
  if (fixes) report.rebuilt.emplace();
  for (const Rebuild& each : done) report.rebuilt->push_back(each.source);
  return result;
}

Strings VerifyRun::command_for(const Rebuild& rebuild) const {
  Strings words = rebuild.switches.empty() ? Strings{} : Strings{"env"};
  for (const auto& [name, value] : rebuild.switches) words.push_back(fmt::format("{}={}", name, value));
  append(words, {"cuext", "build", rebuild.source, "--python", rebuild.interpreter});
  Settings repeated;
  if (rebuild.arguments != settings.of(rebuild.source).arguments || !flags.arguments.empty())
    repeated.arguments = rebuild.arguments;
  append(words, repeated_choices(repeated, choices_of(rebuild), std::nullopt));
  append(words, rebuild.out ? Strings{"--out", *rebuild.out} : Strings{"--install"});
  if (rebuild.archs) append(words, {"--arch", rebuild.archs->given.value});
  if (from) append(words, {"--from", fs::absolute(*from)});
  if (flags.nvcc) append(words, {"--nvcc", flags.nvcc->value});
  if (flags.host_compiler) append(words, {"--host-compiler", flags.host_compiler->value});
  return words;
}

Findings VerifyRun::rebuild(const Rebuild& each) const {
  progress("rebuilding " + each.source);
  BuildFlags build{{each.source}, settings.of(each.source), choices_of(each), from, {}};
  build.settings.python = Setting{each.interpreter, {Origin::Kind::kNamed, "--python"}};
  if (each.archs || (build.settings.archs && !build.settings.archs->is_named())) build.settings.archs = each.archs;
  const bool is_configured = flags.arguments.empty() && each.arguments == build.settings.arguments;
  build.settings.arguments = is_configured ? BuildArguments{} : each.arguments;
  build.settings.strict = false;  // a repair is a warning
  const DefaultVariables switches(each.switches);
  Report built;
  build.fetch_toolchain = fetch_toolchain;
  try {
    build.fetch_sources();
    BuildRun run(build, BuildRun::Purpose::kThisMachine, {!each.out, each.out}, built);
    with_cache(cache_limit(), built, [&] {
      if (!run.describe() || !run.plan()) return;
      run.compile();
      deliver(run, {}, built);
    });
  } catch (const Stop& stop) {
    built.findings.push_back(stop.finding);
  }
  std::erase_if(built.findings, [](const Finding& finding) { return finding.severity != Severity::kError; });
  return built.findings;
}

}  // namespace cuext
