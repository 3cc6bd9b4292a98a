// The pip that cuext asks about indexes, and whose copy of `packaging` reads requirements and versions.
#pragma once

#include "probes/machine/python.hpp"
#include "probes/platform/process.hpp"

namespace cuext {

/// A file on an index that this Python could install.
struct Release {
  std::string version;
  std::string url;

  bool is_wheel() const;
};

class Pip {
 public:
  /// The environment's own if it is new enough; else one that is kept apart, and fetched if need be. Throws Stop.
  explicit Pip(Python python);

  const Python& python() const { return python_; }
  Strings command(const Strings& arguments) const;

  /// What the user's indexes and those of `options` have of a package. No file is downloaded. Throws Stop if an index
  /// can't be reached.
  std::vector<Release> releases(const std::string& name, const Strings& options) const;

  /// The URL of such a file, with the password of the index on its host, which pip does not print.
  std::string with_login(const std::string& url, const Strings& options) const;

  /// For each pair, those of its versions that its specifier allows, oldest first and each once.
  std::vector<Strings> matching(const std::vector<std::pair<std::string, Strings>>& questions) const;
  Strings matching(const std::string& specifier, const Strings& versions) const;

  /// Calls cuext_packaging.py.
  Json ask(const std::string& question, Json request) const;

 private:
  Python python_;
  fs::path place_;  // the folder or the wheel that holds it; empty for the environment's own
};

Strings versions_of(const std::vector<Release>& releases);

}  // namespace cuext
