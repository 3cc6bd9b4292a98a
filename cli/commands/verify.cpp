#include "cli/commands/build.hpp"
#include "cli/commands/child.hpp"
#include "cli/commands/command.hpp"
#include "probes/platform/variables.hpp"
#include "probes/project/checkout.hpp"

namespace cuext {
namespace {

class VerifyCommand : public Subcommand {
 public:
  void declare(CLI::App& app) override {
    describe_command(app, "Check the binaries that Python would load against sources, callers, torch and GPUs",
                     "cuext verify . --fix");
    app.add_option("PROJECT", project_, "What to check (default: every extension): " + target_kinds());
    app.add_flag("--fix", fix_, "Rebuild and reinstall what is stale, then check again");
    add_from(app, from_);
    add_toolchain(app, flags_);
    add_jobs(app, flags_);
    add_setup(app, flags_);
    add_rebuild(app);
    add_output(app, output, flags_);
  }

  void run(Report& report) override {
    VerifyRequest request = make_request();
    Scope& scope = request.scope;
    report.strict = request.least_failing == Severity::kWarning;

    // Replacing one copy can bare another fault, but no build is tried twice.
    VerifyResult result;
    std::vector<Rebuild> done;
    for (Findings failures;;) {
      report.findings = failures;
      result = run_verification(request, report.findings);
      std::erase_if(result.rebuilds, [&](const Rebuild& each) { return has(done, each); });
      if (!fix_ || result.rebuilds.empty()) break;
      for (const Rebuild& each : result.rebuilds) append(failures, rebuild(each));
      append(done, result.rebuilds);
      if (!scope.root.empty()) scope.python_files = python_files(scope.root);  // a build in place removes frozen copies
    }

    for (const ModuleCheck& check : result.modules)
      report.modules.push_back(
          {check.name, check.copies.at(0).copy.file, check.fingerprint, false, check.state, {}, check});
    report.calls = result.calls;
    if (fix_) report.rebuilt.emplace();
    for (const Rebuild& each : done) report.rebuilt->push_back(each.source);
    if (!scope.root.empty() && report.modules.empty() && report.findings.empty())
      throw BadInput(error("no-extension", fmt::format("{} neither builds nor imports a torch extension", scope.root)));
    report.summary = verify_summary(result, has_error(report.findings), !result.rebuilds.empty());
  }

 private:
  /// A project that only uses extensions has no target.
  VerifyRequest make_request() {
    const SettingsRequest asked{flags_, from_.has_value()};
    Scope scope;
    if (project_) {
      const Target root = resolve_target(*project_);
      settings_ = repository_settings(asked, *project_, root);
      scope = {root.folder, settings_.targets(), python_files(root.folder)};
    } else {
      settings_.shared = settings_here(asked);
    }
    const Settings& shared = settings_.shared;
    return {.scope = scope,
            .tools = tool_request(shared, from_),
            .build = checking_request(shared),
            .archs_for = [this](const fs::path& folder) { return settings_.of(folder).archs; },
            .command_for = [this](const Rebuild& rebuild) { return command_for(rebuild); },
            .least_failing = shared.strict == true ? Severity::kWarning : Severity::kError};
  }

  Strings command_for(const Rebuild& rebuild) const {
    Strings words = rebuild.switches.empty() ? Strings{} : Strings{"env"};
    for (const auto& [name, value] : rebuild.switches) words.push_back(fmt::format("{}={}", name, value));
    append(words, {"cuext", "build", rebuild.source, "--python", rebuild.interpreter});
    Settings settings;
    if (rebuild.arguments != settings_.of(rebuild.source).arguments || !flags_.arguments.empty())
      settings.arguments = rebuild.arguments;
    append(words, repeated_choices(settings, choices_of(rebuild), std::nullopt));
    append(words, rebuild.out ? Strings{"--out", *rebuild.out} : Strings{"--install"});
    if (rebuild.archs) append(words, {"--arch", rebuild.archs->given.value});
    if (from_) append(words, {"--from", fs::absolute(*from_)});
    if (flags_.nvcc) append(words, {"--nvcc", flags_.nvcc->value});
    if (flags_.host_compiler) append(words, {"--host-compiler", flags_.host_compiler->value});
    return words;
  }

  static ChoiceFlags choices_of(const Rebuild& rebuild) {
    return {rebuild.full_headers, rebuild.no_repair, rebuild.line_info};
  }

  /// Returns the errors.
  Findings rebuild(const Rebuild& each) const {
    progress("rebuilding " + each.source);
    BuildFlags flags{{each.source}, settings_.of(each.source), choices_of(each), from_, {}};
    flags.settings.python = Setting{each.interpreter, {Origin::Kind::kNamed, "--python"}};
    if (each.archs || (flags.settings.archs && !flags.settings.archs->is_named())) flags.settings.archs = each.archs;
    const bool is_configured = flags_.arguments.empty() && each.arguments == flags.settings.arguments;
    flags.settings.arguments = is_configured ? BuildArguments{} : each.arguments;
    flags.settings.strict = false;  // a repair is a warning
    const DefaultVariables switches(each.switches);
    Report built;
    try {
      BuildRun run(flags, BuildRun::Purpose::kThisMachine, {!each.out, each.out}, built);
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

  Settings flags_;
  std::optional<std::string> project_;
  std::optional<fs::path> from_;
  bool fix_ = false;
  RepositorySettings settings_;
};

}  // namespace

std::unique_ptr<Subcommand> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace cuext
