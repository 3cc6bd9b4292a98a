// Having git clone a repository, or fetch a submodule.
#pragma once

#include "probes/project/gitmodules.hpp"

namespace cuext {

struct GitUrl {
  std::string url;  // for git; it may hold a password
  std::string revision;
  std::string subdirectory;

  /// Reads pip's "git+URL@REV#subdirectory=DIR", and a plain URL that names no archive. Throws BadInput for a part that
  /// git could take for an option, or that leads out of the repository.
  static std::optional<GitUrl> of(const std::string& text);

  /// "simple-knn".
  std::string name() const;
  /// The host and the path in lower case, the same for each way to spell them.
  std::string identity() const;
};

/// The commit that the revision names on the server; empty if it names no branch or tag, or there is no answer.
std::string remote_commit(const GitUrl& from);

/// Makes `folder`, with no submodules, and returns its commit. Throws Stop.
std::string clone(const GitUrl& from, const fs::path& folder);

/// Without the submodules in it. Throws Stop.
void fetch_submodule(const EmptySubmodule& submodule);

/// What git prints; empty if it fails.
std::string ask_git(const fs::path& repository, const Strings& arguments);

}  // namespace cuext
