#include "cli/environment/installer.hpp"

#include "cli/environment/distributions.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/requirement.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

bool pip_has_own_index(const Pip& pip) {
  const Outcome settings =
      run({.argv = pip.command({"config", "list"}), .cwd = pip.python().prefix, .limit = work_limit()});
  const auto uv_has = [](const char* name) { return !env_var(name).empty(); };
  const auto uv_variables = {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_FIND_LINKS"};
  if (std::any_of(uv_variables.begin(), uv_variables.end(), uv_has)) return false;
  if (Pattern(R"(\.(index-url|extra-index-url|no-index|proxy)=)").is_in(settings.output)) return true;
  const auto offers_files = [](const std::string& place) { return is_url(place) || !list_folder(place).empty(); };
  const Strings places =
      split(replace_all(join(Pattern(R"(\.find-links='([^']*)')").groups(settings.output), ""), "\\n", " "), " ");
  return std::any_of(places.begin(), places.end(), offers_files);
}

/// uv looks only in the environment's own folder.
bool sees_other_packages(const Python& python) {
  const bool shares_system =
      Pattern(R"(include-system-site-packages\s*=\s*true)").is_in(read_file(python.prefix / "pyvenv.cfg").value_or(""));
  const Distributions installed = installed_distributions(python);
  return shares_system || (installed.contains("torch") && !is_within(installed.at("torch").record, python.prefix));
}

}  // namespace

Installer::Installer(const Pip& pip) : pip_(pip), uv_(find_uv(pip.python())) {
  if (uv_ && (sees_other_packages(pip.python()) || pip_has_own_index(pip))) uv_.reset();
}

Outcome Installer::install(const InstallRequest& request) const {
  const TempFolder scratch = make_scratch();
  const auto list_file = [&](const char* name, const Strings& lines) {
    write_private_file(scratch.path() / name, join(lines, "\n") + "\n");
    return (scratch.path() / name).string();
  };
  // A repository's own settings for uv, and the user's wish to install elsewhere, have no say here.
  Command command{.argv = {},
                  .cwd = scratch.path(),
                  .env = {{"PIP_USER", "0"}, {"PIP_REQUIRE_VIRTUALENV", "0"}, {"NO_COLOR", "1"}, {"UV_NO_WRAP", "1"}}};
  Strings& argv = command.argv;
  argv = uv_ ? Strings{*uv_, "pip", "install", "--python", pip_.python().executable}
             : pip_.command({"install", "--prefer-binary", "--no-warn-script-location", "--progress-bar=off"});
  // uv would take each package from the first index that has its name, even if that has no version that fits.
  if (uv_ && has(request.options, "--extra-index-url")) argv.emplace_back("--index-strategy=unsafe-best-match");
  Strings lines;
  for (size_t i = 0; i < request.options.size(); ++i) {  // in the file, where other users can't see a password
    const bool has_value = request.options[i] != "--no-index";
    lines.push_back(has_value ? request.options[i] + " " + replace_all(request.options[i + 1], " ", "%20")
                              : "--no-index");
    i += has_value ? 1 : 0;
  }
  append(lines, request.requirements);
  append(argv, {"--requirement", list_file("requirements.txt", lines)});
  if (!request.constraints.empty()) append(argv, {"--constraint", list_file("constraints.txt", request.constraints)});
  for (const std::string& name : request.only_wheels) append(argv, {"--only-binary", name});
  if (request.is_dry_run) argv.emplace_back("--dry-run");
  if (request.no_dependencies) argv.emplace_back("--no-deps");
  if (request.reinstall) argv.emplace_back(uv_ ? "--reinstall" : "--force-reinstall");
  if (request.no_isolation) argv.emplace_back("--no-build-isolation");
  if (request.target) append(argv, {"--target", *request.target});
  if (!request.build_constraints.empty()) {
    const std::string file = list_file("build.txt", request.build_constraints);
    for (const char* name : {"UV_BUILD_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "PIP_CONSTRAINT"}) command.env[name] = file;
  }

  const StatusLine status;
  std::string doing;
  command.on_line = [&](std::string_view line) { doing = contains(line, "://") ? doing : trim(line); };
  command.on_wait = [&] { status.show(name() + ": " + doing); };
  // From its cache, uv answers in a hundredth of the time. It says so if it lacks something.
  const bool may_stay_offline = uv_ && request.is_dry_run && request.is_repeat;
  if (may_stay_offline) argv.emplace_back("--offline");
  Outcome outcome = run(command);
  if (may_stay_offline && !outcome.ok() && Pattern("(?i)network|offline|cache").is_in(outcome.output)) {
    argv.pop_back();
    outcome = run(command);
  }
  for (const std::string& word : split(join(lines, " "), " ")) {
    if (is_url(word)) outcome.output = redacted(outcome.output, word);
  }
  return outcome;
}

void Installer::uninstall(const Strings& names) const {
  Strings argv = uv_ ? Strings{*uv_, "pip", "uninstall", "--python", pip_.python().executable}
                     : pip_.command({"uninstall", "--yes"});
  append(argv, names);
  const Outcome outcome = run({.argv = argv, .cwd = pip_.python().prefix, .must_finish = true});
  if (!outcome.ok()) throw Stop(install_failure("can't uninstall " + join(names, ", "), outcome.output));
}

std::optional<FailedBuild> Installer::failed_build(const std::string& output) {
  static const Pattern of_uv(R"(Failed to (?:download and )?build `([\w.-]+)==([^`]+)`)");
  static const Pattern of_pip(R"((?:Failed building wheel for|Could not build wheels for) ([\w.-]+)())");
  for (const Pattern* pattern : {&of_uv, &of_pip}) {
    if (const Strings parts = pattern->groups(output); !parts.empty())
      return FailedBuild{normal_name(parts[0]), parts[1]};
  }
  // While it resolves, pip names the sdist only before it starts on it.
  static const Pattern sdist(
      R"(^ {0,2}(?:Downloading|Using cached|Processing) (?:\S*/)?([\w.-]+)-(\d[\w.+!]*)\.(?:tar\.\w+|zip))");
  std::optional<FailedBuild> last;
  for (const std::string& line : split(output, "\n")) {
    if (const Strings parts = sdist.groups(line); !parts.empty()) last = {normal_name(parts[0]), parts[1]};
  }
  return Pattern("subprocess-exited-with-error|metadata-generation-failed|BackendUnavailable").is_in(output)
             ? last
             : std::nullopt;
}

bool Installer::could_not_connect(const std::string& output) {
  static const Pattern offline(
      "Failed to fetch:|error sending request|after connection broken by|Max retries exceeded|ReadTimeoutError");
  return offline.is_in(output);
}

Finding install_failure(const std::string& summary, const std::string& output) {
  Strings lines = split(output, "\n");
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("Requirement already satisfied"); });
  Strings evidence = last_lines(join(lines, "\n"), 5);
  for (std::string& line : evidence) line = trim(line).substr(0, 400);
  evidence.push_back(full_log(output));
  if (contains(output, "No space left")) return error("disk-space-low", summary, evidence);
  return error(Installer::could_not_connect(output) ? "fetch-failed" : "package-unavailable", summary, evidence);
}

}  // namespace cuext
