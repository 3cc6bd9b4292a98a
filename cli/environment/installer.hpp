// Having pip or uv resolve and install.
#pragma once

#include "cli/findings/finding.hpp"
#include "cli/targets/pip.hpp"

namespace cuext {

struct InstallRequest {
  Strings requirements;
  Strings constraints{};
  Strings options{};      // on indexes
  Strings only_wheels{};  // names, or ":all:"
  bool is_dry_run = false;
  bool no_dependencies = false;
  bool reinstall = false;
  Strings build_constraints{};
  bool no_isolation = false;
  std::optional<fs::path> target{};  // a folder to fill instead of the environment
  bool is_repeat = false;            // the indexes have just been asked about much the same
};

struct FailedBuild {
  std::string name;
  std::string version;  // empty if the installer does not say
};

class Installer {
 public:
  /// uv if it is there, since it is many times faster; but pip if only that knows the user's index or sees their torch.
  explicit Installer(const Pip& pip);

  std::string name() const { return uv_ ? "uv" : "pip"; }

  /// The output has no password in it.
  Outcome install(const InstallRequest& request) const;
  void uninstall(const Strings& names) const;

  /// The sdist that the installer could not build, if that is why it failed.
  static std::optional<FailedBuild> failed_build(const std::string& output);
  static bool could_not_connect(const std::string& output);

 private:
  const Pip& pip_;
  std::optional<fs::path> uv_;
};

/// The error for an installer's failure, with the lines that tell why.
Finding install_failure(const std::string& summary, const std::string& output);

}  // namespace cuext
