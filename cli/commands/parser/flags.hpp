// The flags that several commands read. Each command declares those that it does.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands/config/settings.hpp"

namespace cuext {

constexpr const char* kFlavorType = "FLAVOR";
constexpr const char* kExampleHeading = "Example:\n  ";

struct OutputFlags {
  bool json = false;
  bool verbose = false;
};

/// `example` is a command as the user would type it.
void describe_command(CLI::App& command, const std::string& description, const std::string& example);

/// What a TARGET can be, for a flag's help.
std::string target_kinds();

void add_setting(CLI::App& command, const std::string& flag, std::optional<Setting>& setting, const std::string& type,
                 const std::string& help);
void add_count(CLI::App& command, const std::string& flag, std::optional<int>& count, const std::string& help);
void add_path(CLI::App& command, const std::string& flag, std::optional<fs::path>& path, const std::string& type,
              const std::string& help);

void add_python(CLI::App& command, Settings& settings);
void add_compilers(CLI::App& command, Settings& settings);
/// Those two, and the archs.
void add_toolchain(CLI::App& command, Settings& settings);
void add_jobs(CLI::App& command, Settings& settings);
/// The arguments for a project's build code, and its time limit.
void add_setup(CLI::App& command, Settings& settings);
void add_choices(CLI::App& command, Settings& settings, ChoiceFlags& choices);
void add_from(CLI::App& command, std::optional<fs::path>& facts);
void add_libtorch(CLI::App& command, std::optional<fs::path>& folder);
void add_rebuild(CLI::App& command);
void add_json(CLI::App& command, OutputFlags& output);
/// For a command with findings: --json, --verbose and --strict.
void add_output(CLI::App& command, OutputFlags& output, Settings& settings);

}  // namespace cuext
