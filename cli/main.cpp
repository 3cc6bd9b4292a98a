// The command line: flags become Options, a command fills a Report, and the report is printed.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/builder/schedule.hpp"
#include "cli/commands/commands.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

using Handler = void (*)(Options&, Report&);

void add_setting(CLI::App& command, const std::string& flag, std::optional<Setting>& setting, const std::string& type,
                 const std::string& help) {
  const auto store = [&setting, flag](const std::string& value) {
    setting = Setting{value, {Origin::Kind::kNamed, flag}};
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(type);
}

void add_count(CLI::App& command, const std::string& flag, std::optional<int>& count, const std::string& help) {
  const auto store = [&count, flag](const std::string& value) {
    const long number = parse_number(value).value_or(0);
    if (number < 1 || number > 1'000'000) throw CLI::ValidationError(flag, "must be a whole number, 1 or more");
    count = static_cast<int>(number);
  };
  command.add_option_function<std::string>(flag, store, help)->type_name("N");
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Options& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_setting(command, "--python", options.tools.python, "EXE", "The interpreter (default: the active environment's)");
  add_setting(command, "--arch", options.archs, "LIST", "GPU archs, as in 8.6 or '8.0;9.0+PTX'");
  add_setting(command, "--nvcc", options.tools.nvcc, "EXE", "Use this nvcc and no other");
  add_setting(command, "--host-compiler", options.tools.host_compiler, "EXE", "Use this C++ compiler and no other");
  add_count(command, "-j,--jobs", options.jobs, "Compiles at a time (default: by cores and memory)");
  add_count(command, "--setup-timeout", options.setup_timeout, "Seconds that setup.py may take (default: 60)");
  command.add_flag("--json", options.json, "Print one JSON object");
  command.add_flag("--strict", options.strict, "Fail on warnings too");
  command.add_flag("-v,--verbose", options.verbose, "Also show rejected pairings and each fingerprint's lines");
  return command;
}

void define_commands(CLI::App& app, Options& options) {
  const std::string kinds = "a folder with a setup.py, or " + join(bundled_names(), ", ");
  const auto one_target = [&options](const std::string& value) { options.targets = {value}; };
  add_command(app, "doctor", "Report compilers, toolkits, GPUs and torch; pick a pairing and prove it", options)
      .add_option_function<std::string>("PROJECT", one_target, "Also check this project: " + kinds);

  CLI::App& build = add_command(app, "build", "Build extensions, with a fingerprint", options);
  build.add_option("TARGET", options.targets, "What to build: " + kinds)->required();
  build.add_flag("--install", options.install, "Install into the Python environment, with pip or uv");
  const auto store_out = [&options](const std::string& folder) {
    if (folder.empty()) throw CLI::ValidationError("--out", "must name a folder");
    options.out = folder;
  };
  build.add_option_function<std::string>("--out", store_out, "Put the result in this folder")->type_name("DIR");
  build.add_flag("--full-headers", options.full_headers, "Compile with torch's headers as they are");

  add_command(app, "verify", "Check the binaries that Python would load against sources, torch and GPUs", options)
      .add_option_function<std::string>("PROJECT", one_target, "What to check (default: every extension): " + kinds);
}

/// Nothing after --help or --version. Throws BadInput.
std::optional<Handler> parse(Strings arguments, Options& options) {
  const std::map<std::string, Handler> handlers = {{"doctor", doctor}, {"build", build}, {"verify", verify}};
  CLI::App app("Gets a CUDA extension for PyTorch from cloned to imported, and says why when it can't.", "cuext");
  app.set_version_flag("--version", "cuext " CUEXT_VERSION);
  app.require_subcommand(1);
  define_commands(app, options);
  const auto command =
      std::find_if(arguments.begin(), arguments.end(), [&](auto& word) { return handlers.contains(word); });
  if (command != arguments.end() && arguments[0].starts_with('-')) {  // options may come before the command
    std::rotate(arguments.begin(), command, command + 1);
  }
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
    return handlers.at(app.get_subcommands().at(0)->get_name());
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& problem) {
    options.json = has(arguments, "--json");
    if (!app.get_subcommands().empty()) {
      throw BadInput(
          error("usage", problem.what()).with_command({"cuext", app.get_subcommands()[0]->get_name(), "--help"}));
    }
    Strings names;
    for (const auto& [name, handler] : handlers) names.push_back(name);
    const bool named = !arguments.empty() && !arguments[0].starts_with('-');
    const std::optional<std::string> meant = named ? nearest(arguments[0], names) : std::nullopt;
    const Finding finding =
        error("usage", named ? fmt::format("'{}' is not a command", arguments[0]) : "a command is needed",
              {"commands: " + join(names, ", ")});
    throw BadInput(meant ? finding.with_fix(fmt::format("Did you mean cuext {}?", *meant)) : finding);
  }
}

int run_command(const Strings& arguments) {
  Options options;
  Report report;
  try {
    const std::optional<Handler> handler = parse(arguments, options);
    if (!handler) return 0;
    (*handler)(options, report);
  } catch (const Stop& stop) {
    report.findings.push_back(stop.finding);
    report.bad_input = dynamic_cast<const BadInput*>(&stop) != nullptr;
  } catch (const std::system_error& problem) {
    report.findings.push_back(error("io-error", replace_all(problem.what(), "filesystem error: ", "")));
  } catch (const std::exception& problem) {
    report.findings.push_back(error("internal-error", problem.what()));
  }
  const bool colour = is_terminal(stdout) && env_var("NO_COLOR").empty() && env_var("TERM") != "dumb";
  const std::string text =
      options.json ? to_text(render_json(report), 2) + "\n" : render_text(report, options.verbose, colour);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) return 1;
  return report.exit_status(options.strict);
}

int dispatch(const Strings& arguments) {
  if (arguments == Strings{kDriverCommand}) return std::puts(("\n" + to_text(query_driver())).c_str()) < 0 ? 1 : 0;
  catch_interruptions();
  try {
    if (arguments.size() == 2 && arguments[0] == kJobCommand) return run_job(arguments[1]);
    return run_command(arguments);
  } catch (const Interrupted& interruption) {
    die_of(interruption);
  } catch (const std::exception& problem) {
    progress(fmt::format("cuext: error: {}", problem.what()));
    return 1;
  }
}

}  // namespace
}  // namespace cuext

int main(int argc, char** argv) { return cuext::dispatch({argv + 1, argv + argc}); }
