#include "cli/commands/child.hpp"

#include "cli/commands/report/report.hpp"
#include "probes/platform/system.hpp"

namespace cuext {

Strings repeated_choices(const Settings& settings, const ChoiceFlags& choices, const std::optional<fs::path>& facts) {
  Strings flags;
  if (settings.archs && settings.archs->is_named()) flags.push_back("--arch=" + settings.archs->given.value);
  if (facts) flags.push_back("--from=" + fs::absolute(*facts).string());
  if (settings.host_compiler) flags.push_back("--host-compiler=" + settings.host_compiler->value);
  if (settings.launcher) flags.push_back("--launcher=" + settings.launcher->value);
  if (settings.jobs) flags.push_back(fmt::format("--jobs={}", *settings.jobs));
  if (settings.setup_timeout) flags.push_back(fmt::format("--setup-timeout={}", *settings.setup_timeout));
  for (const std::string& word : settings.arguments.setup_args) flags.push_back("--setup-arg=" + word);
  for (const std::string& pair : settings.arguments.config_settings) flags.push_back("--config-settings=" + pair);
  if (settings.strict) flags.emplace_back(*settings.strict ? "--strict" : "--no-strict");
  if (choices.full_headers) flags.emplace_back("--full-headers");
  if (choices.no_repair) flags.emplace_back("--no-repair");
  if (choices.line_info) flags.emplace_back("--line-info");
  return flags;
}

ChildReport run_cuext(Strings arguments, Environment env, const std::string& prefix) {
  arguments.insert(arguments.begin(), running_executable());
  arguments.emplace_back("--json");
  env["GITHUB_ACTIONS"] = std::nullopt;  // its findings are annotated once, as this process's
  std::string text;
  const Outcome outcome = run({.argv = arguments, .env = env, .on_line = [&](std::string_view line) {
                                 if (text.empty() && line != "{") return progress(prefix + std::string(line));
                                 text.append(line).append("\n");
                               }});
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object())
    return {{error("internal-error", prefix + "the build ended with no report", {outcome.problem()})}, {}};
  ChildReport report{findings_in(json), json.at("wheels")};
  for (const Json& sources : json.value("compiled", Json::object())) report.compiled += sources.size();
  return report;
}

}  // namespace cuext
