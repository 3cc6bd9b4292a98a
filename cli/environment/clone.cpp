#include "cli/environment/clone.hpp"

#include "cli/findings/finding.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/git.hpp"
#include "cli/targets/requirement.hpp"
#include "cli/targets/target.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/input.hpp"

namespace cuext {
namespace {

fs::path named_folder(const std::string& typed) {
  if (typed.empty() || !is_folder(typed)) {
    const Finding finding =
        error("target-not-found", fmt::format("'{}' is neither a folder nor a git URL", redacted(typed)));
    const std::optional<fs::path> meant = is_present(typed) ? std::nullopt : meant_folder(typed);
    throw BadInput(finding.with_fix(meant && is_folder(*meant) ? fmt::format("Did you mean {}?", *meant)
                                                               : "Name the repository's top folder."));
  }
  fs::path folder = real_path(fs::path(typed) / "x").parent_path();
  // Below a home or a folder of projects, it would find and build every one.
  const auto is_sign = [](const fs::path& entry) {
    const std::string name = lower(entry.filename().string());
    return name == ".git" || name == ".gitmodules" || name.ends_with(".py") || name.starts_with("readme") ||
           name.starts_with("requirements") || name.starts_with("environment") || name == "pyproject.toml";
  };
  if (same_file(folder, home_folder()) || std::ranges::none_of(list_folder(folder), is_sign)) {
    throw BadInput(error("target-not-found", fmt::format("{} does not look like a repository", folder))
                       .with_fix("Go to the repository's top folder, or name it or its git URL."));
  }
  return folder;
}

}  // namespace

Clone::Clone(const std::string& typed, bool is_temporary) {
  const std::optional<GitUrl> from = is_present(typed) ? std::nullopt : GitUrl::of(typed);
  if (!from) {
    folder = named_folder(typed);
    return;
  }
  fs::path top = fs::current_path() / from->name();
  if (is_present(top)) {
    const std::optional<GitUrl> there =
        is_folder(top) ? GitUrl::of(ask_git(top, {"--git-dir=.git", "config", "--local", "remote.origin.url"}))
                       : std::nullopt;
    const bool is_same = there && there->identity() == from->identity();
    const auto commit = [&](const std::string& name) {
      return ask_git(top, {"rev-parse", "--verify", "--quiet", name + "^{commit}"});
    };
    if (!is_same || (!from->revision.empty() && commit(from->revision) != commit("HEAD"))) {
      throw BadInput(error("output-conflict", fmt::format("{} is there already, and is {}", top,
                                                          is_same ? "at another revision" : "no clone of that URL"))
                         .with_fix("Run this in another folder, or name that one."));
    }
  } else if (is_temporary) {
    top = real_path(scratch_.emplace(plain_folder("work")).path()) / from->name();
    clone(*from, top);
  } else {
    const TempFolder work(fs::current_path());
    clone(*from, work.path() / "clone");
    fs::rename(work.path() / "clone", top);
  }
  folder = named_folder(top / from->subdirectory);
}

}  // namespace cuext
