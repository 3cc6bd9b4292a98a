#include "cli/commands/parser/flags.hpp"

#include "cli/targets/target.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/recache.hpp"
#include "probes/platform/system.hpp"

namespace cuext {
namespace {

/// A shell leaves the tilde of --flag=~/path as it is.
std::string with_home(const std::string& value) {
  return value.starts_with("~/") && !is_folder("~") ? home_folder().string() + value.substr(1) : value;
}

}  // namespace

void describe_command(CLI::App& command, const std::string& description, const std::string& example) {
  command.description(description);
  command.footer(kExampleHeading + example);
}

std::string target_kinds() { return "an extension's folder, a repository, or " + join(bundled_names(), ", "); }

void add_setting(CLI::App& command, const std::string& flag, std::optional<Setting>& setting, const std::string& type,
                 const std::string& help) {
  const auto store = [&setting, flag](const std::string& value) {
    setting = Setting{with_home(value), {Origin::Kind::kNamed, flag}};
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

void add_path(CLI::App& command, const std::string& flag, std::optional<fs::path>& path, const std::string& type,
              const std::string& help) {
  const auto store = [&path, flag](const std::string& value) {
    if (value.empty()) throw CLI::ValidationError(flag, "must name a file or folder");
    path = with_home(value);
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(type);
}

void add_python(CLI::App& command, Settings& settings) {
  add_setting(command, "--python", settings.python, "EXE", "The interpreter (default: the active environment's)");
}

void add_compilers(CLI::App& command, Settings& settings) {
  add_setting(command, "--nvcc", settings.nvcc, "EXE", "Use this nvcc and no other");
  add_setting(command, "--host-compiler", settings.host_compiler, "EXE", "Use this C++ compiler and no other");
}

void add_toolchain(CLI::App& command, Settings& settings) {
  add_python(command, settings);
  const auto store = [&settings](const std::string& value) {
    settings.archs = ArchRequest::parse({value, {Origin::Kind::kNamed, "--arch"}});
  };
  command.add_option_function<std::string>("--arch", store, "GPU archs, as in 8.6, A100 or '8.0;9.0+PTX'")
      ->type_name("LIST");
  add_compilers(command, settings);
}

void add_jobs(CLI::App& command, Settings& settings) {
  add_count(command, "-j,--jobs", settings.jobs, "Compiles at a time (default: by cores and memory)");
}

void add_setup(CLI::App& command, Settings& settings) {
  BuildArguments& arguments = settings.arguments;
  command
      .add_option("--setup-arg", arguments.setup_args, "Give setup.py this argument, as --cuda_ext; may be repeated")
      ->type_name("ARG")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  const auto is_pair = [](const std::string& value) {
    return value.find('=', 1) == std::string::npos ? "must be KEY=VALUE" : "";
  };
  command
      .add_option("-C,--config-settings", arguments.config_settings,
                  "Give the build backend this, as in pip; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->check(is_pair);
  add_count(command, "--setup-timeout", settings.setup_timeout, "Seconds that setup.py may take (default: 60)");
}

void add_choices(CLI::App& command, Settings& settings, ChoiceFlags& choices) {
  command.add_flag("--full-headers", choices.full_headers,
                   "Compile with the headers and the flags of bindings as they are");
  command.add_flag("--no-repair", choices.no_repair, "Leave aged flags and sources as they are");
  command.add_flag("--line-info", choices.line_info, "Tie GPU code to its source lines, and keep its assertions");
  add_setting(command, "--launcher", settings.launcher, "EXE", "Start compilers through this, as ccache or sccache");
}

void add_from(CLI::App& command, std::optional<fs::path>& facts) {
  add_path(command, "--from", facts, "FILE", "Go by the GPUs and driver in a file from doctor --save");
}

void add_libtorch(CLI::App& command, std::optional<fs::path>& folder) {
  add_path(command, "--libtorch", folder, "DIR", "Go by this libtorch instead of Python's torch");
}

void add_rebuild(CLI::App& command) {
  command.add_flag_callback("--rebuild", start_recaching, "Trust nothing in the cache");
}

void add_json(CLI::App& command, OutputFlags& output) {
  command.add_flag("--json", output.json, "Print one JSON object");
}

void add_output(CLI::App& command, OutputFlags& output, Settings& settings) {
  add_json(command, output);
  CLI::Option* strict = command.add_flag_function(
      "--strict", [&settings](std::int64_t count) { settings.strict = count > 0; }, "Fail on warnings too");
  command
      .add_flag_callback(
          "--no-strict", [&settings] { settings.strict = false; }, "Overrule strict in cuext.toml")
      ->excludes(strict);
  command.add_flag("-v,--verbose", output.verbose,
                   "Also show what needs no action, why other tools lost, and fingerprints");
}

}  // namespace cuext
