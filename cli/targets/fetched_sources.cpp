#include "cli/targets/fetched_sources.hpp"

#include <set>

#include "cli/findings/finding.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/git.hpp"
#include "probes/machine/fetched.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/temporary.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/helper.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

constexpr size_t kShortHash = 12;

fs::path sources_root() { return real_path(toolchain_root()) / "sources"; }

fs::path origin_file(const fs::path& folder) { return folder.string() + ".origin"; }

/// A folder gets its name only when it is whole.
fs::path keep_source(const fs::path& made, const std::string& name, const std::string& origin) {
  fs::path folder = sources_root() / name;
  write_file(origin_file(folder), origin);
  std::error_code lost_race;
  fs::rename(made, folder, lost_race);
  if (!is_folder(folder)) throw fs::filesystem_error("can't keep the sources", folder, lost_race);
  return folder;
}

/// One that can't be had is left empty, for the build to judge.
void fetch_all_submodules(const fs::path& repository) {
  std::set<fs::path> tried;
  for (size_t before = 1; before != tried.size();) {
    before = tried.size();
    for (const EmptySubmodule& each : empty_submodules(repository)) {
      static const Pattern is_not_built(R"(^(examples?|benchmarks?|samples?|docs?)/)");
      if (is_not_built.is_in(each.folder.lexically_relative(each.repository).string())) continue;
      if (each.is_opt_in || !tried.insert(each.folder).second) continue;
      try {
        fetch_submodule(each);
      } catch (const Stop& stop) {
        progress(stop.finding.summary);
      }
    }
  }
}

fs::path from_git(const GitUrl& from) {
  const std::string start = fmt::format("{}-{}-", normal_name(from.name()), sha256(from.identity()).substr(0, 6));
  const auto kept = [&](const std::string& commit) -> std::optional<fs::path> {
    for (const fs::path& entry :
         Pattern("^[0-9a-f]{7,}$").is_in(commit) ? list_folder(sources_root()) : std::vector<fs::path>{}) {
      if (is_folder(entry) && entry.filename().string().starts_with(start + commit.substr(0, kShortHash))) return entry;
    }
    return std::nullopt;
  };
  if (const std::optional<fs::path> folder = kept(from.revision)) return *folder;
  if (const std::optional<fs::path> folder = kept(remote_commit(from))) return *folder;
  const TempFolder work(sources_root());
  const fs::path made = work.path() / normal_name(from.name());
  const std::string commit = clone(from, made);
  fetch_all_submodules(made);
  const std::string url = from.url.starts_with("http") ? UrlParts::of(from.url).public_url() : from.url;
  return keep_source(made, start + commit.substr(0, kShortHash), fmt::format("git+{}@{}", url, commit));
}

/// `origin` is empty if it is the URL.
fs::path from_archive(const std::string& url, const Python& python, const std::string& origin) {
  const std::string bare = url.substr(0, url.find('#'));
  const std::string file = fs::path(unquote_url(bare.substr(0, bare.find('?')))).filename();
  const std::string key = Key().add("url", bare).add("origin", origin).hex();
  const std::string recorded = read_as<std::string>(recall("archives", key)).value_or("");
  // A file on an index never changes, but one at another URL may.
  if (!origin.empty() && !url.starts_with("file:") && is_folder(recorded)) return recorded;
  progress("fetching " + file);
  const TempFolder work(sources_root());
  const HelperReply reply =
      call_helper({.python = python.executable,
                   .script = "cuext_sdist",
                   .request = {{"url", url}, {"folder", work.path()}, {"seconds", query_limit().count()}},
                   .limit = std::chrono::seconds(0)});
  if (!reply.answer.contains("top")) {
    const std::string problem = reply.answer.is_object() ? reply.answer.value("problem", "") : reply.outcome.problem();
    throw Stop(error("fetch-failed", "can't get the sources in " + file, {redacted(problem, bare)}));
  }
  const std::string hash = reply.answer.at("sha256");
  const std::string place = is_url(url) ? UrlParts::of(bare).public_url() : "file://" + as_url(url);
  fs::path folder = keep_source(reply.answer.at("top").get<std::string>(),
                                fmt::format("{}-{}", normal_name(file), sha256(hash + origin).substr(0, kShortHash)),
                                origin.empty() ? place + "#sha256=" + hash : origin);
  remember("archives", key, folder);
  return folder;
}

fs::path from_index(const Requirement& requirement, const Pip& pip, const Strings& options) {
  std::vector<Release> releases = pip.releases(requirement.name, options);
  const size_t files = releases.size();
  std::erase_if(releases, [](const Release& each) { return each.is_wheel(); });
  const Strings versions = pip.matching(requirement.specifier, versions_of(releases));
  if (versions.empty()) {
    throw Stop(error("package-unavailable", files == 0
                                                ? fmt::format("the index has no {} for this Python", requirement.name)
                                                : fmt::format("the index has no sdist of {}", requirement.shown()))
                   .with_fix("Name its repository instead, as git+https://HOST/PATH."));
  }
  const auto is_newest = [&](const Release& each) { return each.version == versions.back(); };
  return from_archive(pip.with_login(std::find_if(releases.begin(), releases.end(), is_newest)->url, options),
                      pip.python(), requirement.name + "==" + versions.back());
}

}  // namespace

fs::path fetch_source(const Requirement& requirement, const Pip& pip, const Strings& options) {
  const std::string& url = requirement.url;
  if (!url.empty() && !is_url(url) && !is_file(url)) {
    if (is_folder(url)) return url;
    throw Stop(error("target-not-found", fmt::format("{} names {}, which is not there", requirement.place, url))
                   .with_fix("Correct that line, or get the folder."));
  }
  fs::create_directories(sources_root());
  if (url.empty()) return from_index(requirement, pip, options);
  const std::optional<GitUrl> git = GitUrl::of(url);
  if (!git && !is_archive(url)) refuse_line(requirement.place, "only git URLs and archives can be fetched");
  const fs::path top = git ? from_git(*git) : from_archive(url, pip.python(), "");
  const std::string inside = unquote_url(join(Pattern(R"([#&]subdirectory=([^&]*))").groups(url), ""));
  fs::path folder = inside.empty() ? top : real_path(top / inside / "x").parent_path();
  if (is_within(folder, top) && is_folder(folder)) return folder;
  throw Stop(error("target-not-found", fmt::format("{} has no such subdirectory", requirement.shown()))
                 .with_fix("Correct the folder after #subdirectory=."));
}

std::string origin_of(const fs::path& folder) {
  if (!is_within(folder, sources_root()) || folder == sources_root()) return "";
  const fs::path top = sources_root() / *folder.lexically_relative(sources_root()).begin();
  std::string origin = read_file(origin_file(top)).value_or("");
  if (folder == top || !is_url(origin)) return origin;
  return origin + (contains(origin, "#") ? "&" : "#") +
         "subdirectory=" + as_url(folder.lexically_relative(top).string());
}

}  // namespace cuext
