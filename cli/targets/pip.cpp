#include "cli/targets/pip.hpp"

#include "cli/findings/finding.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/machine/fetched.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/platform/temporary.hpp"
#include "probes/storage/helper.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr Version kOldestPip{22, 2};  // the first with --dry-run

Strings pip_command(const Python& python, const fs::path& place, const Strings& arguments) {
  Strings words = place.empty() ? Strings{python.executable, "-m", "pip"} : Strings{python.executable, place / "pip"};
  append(words, {"--disable-pip-version-check", "--no-input"});
  append(words, arguments);
  return words;
}

/// `older` is a pip that can fetch a newer one.
fs::path fetch_pip(const Python& python, const std::optional<fs::path>& older) {
  fs::path folder = toolchain_root() / "pip" / Version::parse(python.version).release();
  if (is_folder(folder / "pip")) return folder;
  const std::optional<fs::path> uv = find_uv(python);
  if (!older && !uv) {
    throw Stop(error("package-manager-missing", fmt::format("{} has no pip, and there is no uv", python.executable))
                   .with_fix("Install uv, or the system's package for Python's venv, as python3-venv."));
  }
  progress("fetching a pip for cuext's own use");
  fs::create_directories(folder.parent_path());
  const TempFolder work(folder.parent_path());
  Strings argv =
      older ? pip_command(python, *older, {"install"}) : Strings{*uv, "pip", "install", "--python", python.executable};
  append(argv, {"--quiet", "--target", work.path() / "new", "pip>=" + kOldestPip.release()});
  const Outcome outcome =
      run({.argv = argv, .cwd = work.path(), .env = {{"PIP_USER", "0"}, {"PIP_REQUIRE_VIRTUALENV", "0"}}});
  if (!outcome.ok()) throw Stop(error("fetch-failed", "pip could not be fetched", last_lines(outcome.output, 4)));
  std::error_code lost_race;
  fs::rename(work.path() / "new", folder, lost_race);
  return folder;
}

}  // namespace

bool Release::is_wheel() const { return url.substr(0, url.find_first_of("?#")).ends_with(".whl"); }

Strings versions_of(const std::vector<Release>& releases) {
  Strings versions;
  for (const Release& release : releases) versions.push_back(release.version);
  return versions;
}

Pip::Pip(Python python) : python_(std::move(python)) {
  std::optional<fs::path> older;
  for (const Json& found : ask("pips", Json::object())) {
    older = place_ = found.at("place").get<std::string>();
    if (Version::parse(found.at("version").get<std::string>()) >= kOldestPip) return;
  }
  place_ = fetch_pip(python_, older);
}

Strings Pip::command(const Strings& arguments) const { return pip_command(python_, place_, arguments); }

Json Pip::ask(const std::string& question, Json request) const {
  request.update({{"question", question}, {"pip", place_}});
  const HelperReply reply =
      call_helper({.python = python_.executable, .script = "cuext_packaging", .request = request});
  if (reply.answer.is_null()) throw std::runtime_error("can't read requirements: " + reply.outcome.problem());
  return reply.answer;
}

std::vector<Release> Pip::releases(const std::string& name, const Strings& options) const {
  // Only its debug log names the files.
  static const Pattern link(R"(Found link (\S+).*, version: (\S+)\s*$)");
  Strings argv = command({"index", "versions", "-vv"});
  Environment env = {{"PIP_REQUIRE_VIRTUALENV", "0"}, {"PIP_QUIET", "0"}};
  for (size_t i = 0; i < options.size(); ++i) {
    if (i + 1 == options.size() || redacted(options[i + 1]) == options[i + 1]) {
      argv.push_back(options[i]);
      continue;
    }
    // Other users could read a password among the arguments.
    const std::string name = options[i] == "--index-url"    ? "PIP_INDEX_URL"
                             : options[i] == "--find-links" ? "PIP_FIND_LINKS"
                                                            : "PIP_EXTRA_INDEX_URL";
    const std::string before = name == "PIP_INDEX_URL" ? "" : env.contains(name) ? *env.at(name) : env_var(name);
    env[name] = trim(before + " " + options[++i]);
  }
  append(argv, {"--", name});
  std::vector<Release> found;
  Strings troubles;
  run({.argv = argv, .cwd = python_.prefix, .env = env, .on_line = [&](std::string_view line) {
         if (const Strings parts = link.groups(line); !parts.empty()) found.push_back({parts[1], parts[0]});
         if (contains(line, "Could not fetch URL") && !contains(line, ": 404 ")) troubles.push_back(trim(line));
       }});
  if (found.empty() && !troubles.empty())
    throw Stop(error("fetch-failed", fmt::format("can't look up {} on the index", name), first_places(troubles)));
  return found;
}

std::string Pip::with_login(const std::string& url, const Strings& options) const {
  if (!url.starts_with("http")) return url;
  const auto host = [](const UrlParts& parts) { return parts.start + parts.place.substr(0, parts.place.find('/')); };
  const UrlParts link = UrlParts::of(url);
  const Outcome settings = run({.argv = command({"config", "list"}), .cwd = python_.prefix, .limit = work_limit()});
  for (const std::string& word : split(join(options, " ") + " " + replace_all(settings.output, "\\n", " "), " '\n")) {
    const UrlParts index = UrlParts::of(word);
    if (!index.userinfo.empty() && host(index) == host(link))
      return link.start + index.userinfo + "@" + link.place + link.query;
  }
  return url;
}

std::vector<Strings> Pip::matching(const std::vector<std::pair<std::string, Strings>>& questions) const {
  if (questions.empty()) return {};
  Json pairs = Json::array();
  for (const auto& [specifier, versions] : questions)
    pairs.push_back({{"specifier", specifier}, {"versions", versions}});
  return ask("matching", {{"pairs", pairs}});
}

Strings Pip::matching(const std::string& specifier, const Strings& versions) const {
  return matching({{specifier, versions}}).at(0);
}

}  // namespace cuext
