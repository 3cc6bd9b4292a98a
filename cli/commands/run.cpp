#include "cli/commands/run.hpp"

#include "cli/commands/command.hpp"
#include "cli/commands/config/target_settings.hpp"
#include "cli/explain/explain.hpp"
#include "cli/launcher/hooks.hpp"
#include "cli/pairing/checks.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/toolchain/exports.hpp"
#include "cli/toolchain/resolver.hpp"
#include "probes/platform/foreground_process.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"

namespace cuext {
namespace {

/// A shell that takes its commands from the keyboard. It needs the terminal itself, and its session is no one log.
bool is_shell_session(const Strings& command) {
  const auto is_mode = [](const std::string& word) { return has(Strings{"-i", "-l", "--login", "--norc"}, word); };
  return has(Strings{"sh", "bash", "zsh", "fish", "dash", "ksh", "csh", "tcsh"}, fs::path(command[0]).filename()) &&
         std::all_of(command.begin() + 1, command.end(), is_mode) && is_terminal(stdin);
}

/// Puts the pairing's variables into the report.
class ExportingCommand : public Subcommand {
 public:
  void declare(CLI::App& app) override {
    add_toolchain(app, flags_);
    add_jobs(app, flags_);
    add_choices(app, flags_, choices_);
    add_from(app, from_);
    add_libtorch(app, libtorch_);
    add_output(app, output, flags_);
  }

  void run(Report& report) override {
    const Settings settings = settings_here({flags_, from_.has_value()});
    report.strict = settings.strict == true;
    ToolchainRequest wanted{tool_request(settings, from_), settings.archs};
    wanted.tools.libtorch = find_libtorch(libtorch_, settings);
    ToolchainResolver resolver(wanted);
    const Machine& machine = resolver.machine;
    if (const std::optional<Finding> problem = check_runtime(machine)) {
      if (settings.python && !machine.python.problem.empty()) throw Stop(*problem);
      report.findings.push_back(
          problem->as(Severity::kWarning));  // the command may be CMake, or the one that repairs it
    }
    const Verdict verdict = resolver.judge(true);
    report.add(verdict);
    if (report.exit_status() != 0) return;

    std::error_code gone;
    if (const std::string here = fs::current_path(gone); shell_would_read(here) || contains(here, ";")) {
      report.findings.push_back(
          note("path-not-plain", fmt::format("CMake, or nvcc started directly, may take a part of {} for code", here),
               {"pip, setup.py and torch's load() are safe: cuext stands between them and nvcc"}));
    }
    report.exports = pairing_exports({build_request(settings, choices_), machine, *verdict.pairing}, settings);
  }

 private:
  Settings flags_;
  ChoiceFlags choices_;
  std::optional<fs::path> from_;
  std::optional<fs::path> libtorch_;
};

class EnvCommand : public ExportingCommand {
 public:
  void declare(CLI::App& app) override {
    describe_command(app, "Print the pairing's variables, for a shell to evaluate", "eval \"$(cuext env)\"");
    app.add_option("--shell", shell_, "The shell to write for (default: the one that runs cuext)")
        ->check(CLI::IsMember({"sh", "bash", "zsh", "fish"}));
    ExportingCommand::declare(app);
  }

  /// stdout belongs to the script.
  int finish(const Report& report) const override {
    if (output.json) return Subcommand::finish(report);
    print_report(report, stderr);
    const std::string shell = !shell_.empty() ? shell_ : parent_program() == "fish" ? "fish" : "sh";
    return !report.exports || print(export_script(*report.exports, shell), stdout) ? report.exit_status() : 1;
  }

 private:
  std::string shell_;
};

class RunCommand : public ExportingCommand {
 public:
  void declare(CLI::App& app) override {
    describe_command(app, "Run a command with the pairing: cuext run [OPTIONS] -- COMMAND...",
                     "cuext run -- pip install -r requirements.txt");
    app.prefix_command();
    app.add_flag("--no-explain", no_explain_, "Leave the command its own outputs, and do not explain a failure");
    ExportingCommand::declare(app);
    add_rebuild(app);
  }

  Strings* program() override { return &command_; }

  /// stdout belongs to the command, and this ends as that does.
  int finish(const Report& report) const override {
    if (command_.empty() || (output.json && !report.exports)) return Subcommand::finish(report);
    print_report(report, stderr);
    if (!report.exports) return report.exit_status();

    Environment exports = *report.exports;
    exports[kAuthVariable] = auth_variable();  // the command may be a script that starts cuext
    Report failure;
    const Ending ending = run_explained(exports, failure.findings);
    if (!failure.findings.empty())
      print((ending.failure ? "" : "\ncuext: why it failed\n") + rendered(failure, stderr), stderr);
    if (ending.signal != 0) die_of({ending.signal});
    return ending.status;
  }

 private:
  /// Sets `causes` if the command fails with a known one. Where nothing is to be explained it replaces this process,
  /// and so returns only if it can't be started.
  Ending run_explained(const Environment& exports, Findings& causes) const {
    Ending ending;
    std::optional<Scanner> scanner;  // reading the rules would delay a command that is not to be explained
    if (no_explain_ || output.json || is_shell_session(command_)) {
      ending.failure = become(command_, exports);
    } else {
      scanner.emplace();
      ending = run_in_foreground({command_, exports, [&](std::string_view piece, bool) {
                                    scanner->add(piece);
                                    return std::string(piece);
                                  }});
    }
    if (ending.failure) {
      causes = {cannot_start(command_[0], ending.failure)};
      ending.status = ending.failure == std::errc::no_such_file_or_directory ? 127 : 126;  // as from a shell
    } else if (ending.status != 0 && !was_told_to_stop(ending.status)) {
      causes = explain_scan(scanner->finish());
      std::erase_if(causes, [](const Finding& finding) { return finding.severity == Severity::kNote; });
    }
    return ending;
  }

  Strings command_;
  bool no_explain_ = false;
};

}  // namespace

Environment pairing_exports(const BuildContext& context, const Settings& settings) {
  const auto& [request, machine, pairing] = context;
  const int jobs = request.job_count(machine.host, kMemoryWithFullHeaders);
  Environment exports = exports_for(machine, pairing, jobs, settings.python.has_value());
  add_launcher(exports, machine, pairing, request.choices, jobs);
  return exports;
}

Finding cannot_start(const std::string& program, const std::error_code& why) {
  return error("command-not-found", fmt::format("can't run {}: {}", program, why.message()));
}

std::unique_ptr<Subcommand> run_command() { return std::make_unique<RunCommand>(); }
std::unique_ptr<Subcommand> env_command() { return std::make_unique<EnvCommand>(); }

}  // namespace cuext
