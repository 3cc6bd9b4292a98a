#include "cli/environment/version_search.hpp"

#include "cli/environment/torch_choice.hpp"
#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/known_packages.hpp"
#include "probes/platform/files.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/helper.hpp"

namespace cuext {
namespace {

bool stays_as_it_is(const Distribution& each) {
  return comes_with_torch(each.name) || each.name == "torchvision" || each.name == "torchaudio" ||
         is_file(each.record / "direct_url.json");  // which no index has
}

/// The last of each series, as 1.2.3 is for 1.2, from the nearest to the farthest.
Strings other_versions(const Distribution& package, bool later, const Strings& options, const Pip& pip) {
  std::vector<Release> wheels = pip.releases(package.name, options);
  std::erase_if(wheels, [](const Release& each) { return !each.is_wheel(); });
  const auto series = [](const std::string& text) {
    const Version version = Version::parse(text);
    return version < Version{0, 1} ? version.str() : version.release();
  };
  Strings versions;
  for (const std::string& each :
       pip.matching((later ? ">" : "<") + split(package.version, "+").at(0), versions_of(wheels))) {
    if (!versions.empty() && series(versions.back()) == series(each)) versions.pop_back();
    versions.push_back(each);
  }
  if (!later) std::reverse(versions.begin(), versions.end());
  return versions;
}

/// The first that passes. Those that do lie side by side, so it takes growing steps and then halves the last.
std::optional<std::string> nearest_passing(const Strings& versions,
                                           const std::function<bool(const std::string&)>& passes) {
  size_t low = 0;
  for (size_t step = 1; low < versions.size(); step = std::min<size_t>(2 * step, 8)) {
    size_t high = std::min(low + step, versions.size()) - 1;
    if (!passes(versions[high])) {
      low = high + 1;
      continue;
    }
    while (low < high) {
      const size_t middle = (low + high) / 2;
      passes(versions[middle]) ? high = middle : low = middle + 1;
    }
    return versions[high];
  }
  return std::nullopt;
}

const Distribution* provider_of(const ImportFailure& failure, const Distributions& installed) {
  if (!failure.name.empty()) return owner_of_file(installed, failure.module_file);
  // As pkg_resources has left setuptools.
  const auto listed = known_packages().on_index.find(failure.module);
  const bool is_there = listed != known_packages().on_index.end() && installed.contains(listed->second);
  return is_there ? &installed.at(listed->second) : nullptr;
}

bool version_has(const std::string& requirement, const ImportFailure& failure, const Strings& options,
                 const Installer& installer, const Pip& pip) {
  const TempFolder scratch = make_scratch();
  const fs::path folder = scratch.path() / "site";
  if (!installer
           .install({.requirements = {requirement},
                     .options = options,
                     .only_wheels = {":all:"},
                     .no_dependencies = true,
                     .target = folder})
           .ok())
    return false;
  return call_helper({.python = pip.python().executable,
                      .script = "cuext_has_name",
                      .request = {{"folder", folder}, {"module", failure.module}, {"name", failure.name}}})
             .answer == true;
}

}  // namespace

std::vector<VersionLimit> limits_for(const ImportFailure& failure, const PackagesRequest& request,
                                     const Decisions& decisions, const Installer& installer, const Pip& pip) {
  if (cause_id(failure.message, "") == "numpy-abi-mismatch" || contains(failure.message, "numpy.dtype size changed"))
    return {{"numpy", {"<2", "a package was compiled for NumPy 1"}}};
  const Distributions installed = installed_distributions(pip.python());
  const auto is_held_back = [&](const Distribution& package) {
    return std::any_of(request.wanted.begin(), request.wanted.end(), [&](const Requirement& each) {
      return each.name == package.name && each.specifier.find_first_of("=<") != std::string::npos &&
             !each.specifier.starts_with('>');
    });
  };
  std::vector<VersionLimit> limits;
  const Distribution* provider = provider_of(failure, installed);
  if (provider != nullptr && !stays_as_it_is(*provider)) {
    const std::string what = failure.module + (failure.name.empty() ? "" : "." + failure.name);
    progress(fmt::format("looking for a version of {} that has {}", provider->name, what));
    for (const bool later : {is_held_back(*provider), !is_held_back(*provider)}) {
      const auto has_it = [&](const std::string& version) {
        return version_has(provider->name + "==" + version, failure, request.options, installer, pip);
      };
      const std::optional<std::string> version =
          nearest_passing(other_versions(*provider, later, request.options, pip), has_it);
      if (!version) continue;
      limits.push_back(
          {provider->name, {(later ? ">=" : "<=") + *version, fmt::format("{} has no {}", provider->version, what)}});
      break;
    }
  }
  // Or the package that asks for it is too old: first its next series, and then its newest.
  for (const ImportFrame& frame : std::vector(failure.frames.rbegin(), failure.frames.rend())) {
    const Distribution* user = owner_of_file(installed, frame.file);
    if (user == nullptr || user == provider || stays_as_it_is(*user)) continue;
    const Strings later = other_versions(*user, true, request.options, pip);
    if (later.empty()) continue;
    // With no pin, the installer has gone back this far to suit some other package.
    for (size_t count = later.size(); !is_held_back(*user) && count > 0; count = count * 3 / 4)
      limits.push_back({user->name, {">=" + later[count - 1], fmt::format("{} does not import here", user->version)}});
    if (!is_held_back(*user)) break;
    limits.push_back({user->name,
                      {">=" + (decisions.limits.contains(user->name) ? later.back() : later[0]),
                       fmt::format("{} does not import here", user->version)}});
    break;
  }
  return limits;
}

}  // namespace cuext
