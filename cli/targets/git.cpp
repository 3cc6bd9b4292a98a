#include "cli/targets/git.hpp"

#include "cli/findings/finding.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/requirement.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

Outcome run_git(const fs::path& folder, const Strings& arguments) {
  const std::optional<fs::path> git = find_program("git");
  if (!git) throw Stop(error("command-not-found", "git is not installed").with_fix("Install git."));
  Strings argv = {*git, "-c", "advice.detachedHead=false", "-c", "core.fsmonitor=false"};
  append(argv, arguments);
  const StatusLine status;
  // Nobody would see a question. The others are set inside a hook, and would name its repository.
  Environment env = {{"GIT_TERMINAL_PROMPT", "0"}};
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) env[name] = std::nullopt;
  env["SSH_ASKPASS_REQUIRE"] = "force";
  return run({.argv = argv, .cwd = folder, .env = env, .on_wait = [&] { status.show("git"); }});
}

/// GitHub has closed git://, and most users have no key for ssh. `urls` is any text with some.
Strings over_https(const std::string& urls, bool also_ssh) {
  Strings settings = {"-c", "url.https://github.com/.insteadOf=git://github.com/"};
  const Pattern ssh(R"((?:ssh://)?git@([\w.-]+)[:/])");
  for (auto found = also_ssh ? ssh.find(urls) : std::nullopt; found; found = ssh.find(urls, found->end)) {
    append(settings,
           {"-c", fmt::format("url.https://{}/.insteadOf={}", ssh.groups(found->in(urls)).at(0), found->in(urls))});
  }
  return settings;
}

Outcome run_git_online(const fs::path& folder, const Strings& arguments, const std::string& urls) {
  const auto attempt = [&](Strings words) {
    append(words, arguments);
    return run_git(folder, words);
  };
  const Outcome first = attempt(over_https(urls, false));
  return first.ok() || over_https(urls, true) == over_https(urls, false) ? first : attempt(over_https(urls, true));
}

[[noreturn]] void fail_to_fetch(const std::string& what, const std::string& output) {
  throw Stop(error("fetch-failed", "git could not fetch " + what, last_lines(output, 4))
                 .with_fix("Check the network, and that the repository is still there and open to you."));
}

}  // namespace

std::optional<GitUrl> GitUrl::of(const std::string& text) {
  const bool is_marked = text.starts_with("git+");
  if (!is_marked && (!is_url(text) || is_archive(text) || Pattern(R"(^(hg|svn|bzr)\+)").is_in(text)))
    return std::nullopt;
  const UrlParts whole = UrlParts::of(text);
  const bool has_raw_password =
      contains(whole.start, "http") && Pattern(R"(^[^/?#]*:\d*[^\d/?#].*[/?#])").is_in(whole.userinfo);
  if (has_raw_password || (!is_marked && whole.start.starts_with("http") && split(whole.place, "/").size() < 2)) {
    throw BadInput(
        error("requirement-invalid", fmt::format("'{}' is no git URL", redacted(text)))
            .with_fix("Write it as git+https://HOST/PATH. In a password, write / as %2F, ? as %3F and # as %23."));
  }
  GitUrl parts;
  parts.url = text.substr(is_marked ? 4 : 0);
  parts.url = parts.url.substr(0, parts.url.find('#'));
  parts.subdirectory = unquote_url(join(Pattern(R"([#&]subdirectory=([^&]*))").groups(text), ""));
  const size_t scheme = parts.url.find("://");
  const size_t path = scheme == std::string::npos ? parts.url.find(':') : parts.url.find('/', scheme + 3);
  if (const size_t at = parts.url.rfind('@'); at != std::string::npos && path != std::string::npos && at > path) {
    parts.revision = unquote_url(parts.url.substr(at + 1));
    parts.url.erase(at);
  }
  while (parts.url.ends_with('/')) parts.url.pop_back();
  const fs::path inside = (fs::path("top") / parts.subdirectory).lexically_normal();
  if (!is_url(parts.url) || parts.url.starts_with('-') || parts.revision.starts_with('-') ||
      !is_within(inside, "top")) {
    throw BadInput(error("requirement-invalid", fmt::format("'{}' is no git URL", redacted(text)))
                       .with_fix("Write it as git+https://HOST/PATH@REVISION#subdirectory=FOLDER."));
  }
  return parts;
}

std::string GitUrl::name() const {
  const std::string last = split(UrlParts::of(url).place, "/:").back();
  return last.ends_with(".git") && last.size() > 4 ? last.substr(0, last.size() - 4) : last;
}

std::string GitUrl::identity() const {
  Strings parts = split(lower(UrlParts::of(url).place), "/:");
  parts.back() = lower(name());
  return join(parts, "/");
}

std::string ask_git(const fs::path& repository, const Strings& arguments) {
  if (!find_program("git")) return "";
  const Outcome outcome = run_git(repository, arguments);
  return outcome.ok() ? trim(outcome.output) : "";
}

std::string remote_commit(const GitUrl& from) {
  const std::string name = from.revision.empty() ? "HEAD" : from.revision;
  const Outcome outcome = run_git_online("/", {"ls-remote", "--", from.url, name, name + "^{}"}, from.url);
  for (const std::string& wanted : {name, "refs/tags/" + name + "^{}", "refs/tags/" + name, "refs/heads/" + name}) {
    for (const std::string& line : split(outcome.output, "\n")) {
      const Strings columns = split(line, "\t");
      if (columns.size() == 2 && columns[1] == wanted) return columns[0];
    }
  }
  return "";
}

std::string clone(const GitUrl& from, const fs::path& folder) {
  const std::string shown = redacted(from.url) + (from.revision.empty() ? "" : " at " + from.revision);
  progress("cloning " + shown);
  const auto require = [&](const Outcome& outcome) {
    if (!outcome.ok()) fail_to_fetch(shown, redacted(outcome.output, from.url));
  };
  require(run_git_online(folder.parent_path(), {"clone", "--quiet", "--", from.url, folder}, from.url));
  if (!from.revision.empty() && !run_git(folder, {"checkout", "--quiet", from.revision, "--"}).ok()) {
    // A pull request, or a commit that is on no branch.
    require(run_git_online(folder, {"fetch", "--quiet", "origin", from.revision}, from.url));
    require(run_git(folder, {"checkout", "--quiet", "FETCH_HEAD"}));
  }
  if (from.url.starts_with("http"))
    run_git(folder, {"remote", "set-url", "origin", UrlParts::of(from.url).public_url()});
  return ask_git(folder, {"rev-parse", "HEAD"});
}

void fetch_submodule(const EmptySubmodule& submodule) {
  const std::string name = submodule.folder.lexically_relative(submodule.repository);
  progress("fetching the submodule " + (submodule.repository.filename() / name).string());
  // Of a clone that was killed, git keeps a part that it can't go on from. The folder is empty, so no edit is lost.
  const fs::path git_folder = ask_git(submodule.repository, {"rev-parse", "--absolute-git-dir"});
  const fs::path kept = git_folder / "modules" / name;
  const fs::path mark = git_folder / ("cuext-cloning-" + sha256(name).substr(0, 16));
  if (is_file(mark)) {
    fs::remove_all(kept);
    fs::remove(submodule.folder / ".git");
  }
  if (!git_folder.empty() && !is_folder(kept)) write_file(mark, "");
  const Outcome outcome =
      run_git_online(submodule.repository,
                     {"--literal-pathspecs", "submodule", "update", "--init", "--checkout", "--force", "--", name},
                     read_file(submodule.repository / ".gitmodules").value_or(""));
  fs::remove(mark);
  if (!outcome.ok()) fail_to_fetch("the submodule " + name, outcome.output);
}

}  // namespace cuext
