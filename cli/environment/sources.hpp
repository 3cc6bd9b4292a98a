// Packages that come from a folder, a URL or an sdist. cuext builds those that compile, and an installer takes the
// rest.
#pragma once

#include "cli/build/request.hpp"
#include "cli/environment/decisions.hpp"
#include "cli/environment/distributions.hpp"
#include "cli/environment/installer.hpp"
#include "cli/targets/target.hpp"

namespace cuext {

struct SourcePackage {
  enum class State { kToFetch, kToInstall, kToBuild, kInstalled, kFailed };

  Requirement asked;
  State state = State::kToFetch;
  fs::path folder{};               // or a wheel
  std::optional<Target> target{};  // if cuext builds it
  std::optional<Finding> failure{};
  bool is_declared = true;  // else it was only found in the repository
};

/// Builds and installs those, and returns the ones that fail.
using BuildExtensions = std::function<Failures(const std::vector<const SourcePackage*>&)>;

/// Sets its folder and its next state.
void fetch_package(SourcePackage& package, const Pip& pip, const Strings& options, Decisions& decisions);

/// Moves one from a git URL with no revision to the release before its sources. Returns the tag; empty if there is
/// none.
std::string fetch_earlier_release(SourcePackage& package, const Pip& pip, Decisions& decisions);

/// For one that cuext does not build. Its dependencies are left out.
void install_package(SourcePackage& package, const Installer& installer, const Python& python, const Strings& options);

/// Null if it is not installed from that very source.
const Distribution* distribution_of(const SourcePackage& package, const Distributions& installed);

/// Those that apply here, with the extras that are asked for.
std::vector<Requirement> dependencies_of(const SourcePackage& package, const Distributions& installed, const Pip& pip);

/// A warning if the distribution that was built from `folder` needs packages that the environment lacks.
std::optional<Finding> check_dependencies(const fs::path& folder, const Python& python);

/// The requirement that gives the same again, on any machine.
std::string exact_source(const SourcePackage& package, const fs::path& root);

/// A README may still name switches of a setup.py that no longer builds the project.
void pass_setup_args(const Requirement& asked, Target& target);

}  // namespace cuext
