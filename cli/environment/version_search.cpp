#include "cli/environment/version_search.hpp"

#include "cli/environment/torch_choice.hpp"
#include "cli/explain/explain.hpp"
#include "cli/findings/progress.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/known_packages.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/helper.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

bool stays_as_it_is(const Distribution& each) {
  return comes_with_torch(each.name) || each.name == "torchvision" || each.name == "torchaudio" ||
         is_file(each.record / "direct_url.json");  // which no index has
}

/// The last of each series, as 1.2.3 is for 1.2, from the nearest to the farthest. `with_patches` keeps all of the
/// installed series.
Strings other_versions(const Distribution& package, bool later, const Strings& options, const Pip& pip,
                       bool with_patches = false) {
  std::vector<Release> wheels = pip.releases(package.name, options);
  std::erase_if(wheels, [](const Release& each) { return !each.is_wheel(); });
  const auto series = [](const std::string& text) {
    const Version version = Version::parse(text);
    return version < Version{0, 1} ? version.str() : version.release();
  };
  Strings versions;
  for (const std::string& each :
       pip.matching((later ? ">" : "<") + split(package.version, "+").at(0), versions_of(wheels))) {
    const bool stays = with_patches && series(each) == series(package.version);
    if (!versions.empty() && series(versions.back()) == series(each) && !stays) versions.pop_back();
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

/// Unpacks that version apart, and gives `script` the folder.
bool version_passes(const std::string& requirement, const std::string& script, Json request, const Strings& options,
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
  request["folder"] = folder;
  return call_helper({.python = pip.python().executable, .script = script, .request = request}).answer == true;
}

/// The newest version of a package may want more than this torch has, or be broken.
std::optional<VersionLimit> step_back(const Distribution& package, const ImportFailure& failure,
                                      const Distributions& installed, const Strings& options,
                                      const Installer& installer, const Pip& pip) {
  constexpr size_t kMostSeries = 32;
  const auto entry = std::ranges::find_if(
      failure.frames, [&](const ImportFrame& each) { return owner_of_file(installed, each.file) == &package; });
  if (entry == failure.frames.begin() || failure.is_absent_module() ||
      contains(failure.message, "cannot open shared object"))
    return std::nullopt;
  progress(fmt::format("looking for an earlier version of {} that imports", package.name));
  Strings versions = other_versions(package, false, options, pip, true);
  versions.resize(std::min(versions.size(), kMostSeries));
  const Json request = {{"importer", *std::prev(entry)}, {"message", failure.message}, {"script", failure.script}};
  const std::optional<std::string> version = nearest_passing(versions, [&](const std::string& each) {
    return version_passes(package.name + "==" + each, "cuext_repeat_import", request, options, installer, pip);
  });
  if (!version) return std::nullopt;
  return VersionLimit{package.name, {"<=" + *version, fmt::format("{} does not import here", package.version)}};
}

}  // namespace

std::optional<VersionLimit> find_limit(const ImportFailure& failure, const AcceptsLimit& accepts,
                                       const PackagesRequest& request, const Decisions& decisions,
                                       const Installer& installer, const Pip& pip) {
  const auto if_accepted = [&](const VersionLimit& limit) {
    return accepts(limit) ? std::optional(limit) : std::nullopt;
  };
  if (cause_id(failure.message, "") == "numpy-abi-mismatch" || contains(failure.message, "numpy.dtype size changed"))
    return if_accepted({"numpy", {"<2", "a package was compiled for NumPy 1"}});
  const Distributions installed = installed_distributions(pip.python());
  const auto is_held_back = [&](const Distribution& package) {
    return std::any_of(request.wanted.begin(), request.wanted.end(), [&](const Requirement& each) {
      return each.name == package.name && each.specifier.find_first_of("=<") != std::string::npos &&
             !each.specifier.starts_with('>');
    });
  };

  const Distribution* provider = provider_of(failure, installed);
  // If one of torch's own companions does not load, an older package that does without it only hides that.
  const auto starts_companion = [](const ImportFrame& frame) {
    return Pattern(R"(/torch(vision|audio)/__init__\.py$)").is_in(frame.file.string());
  };
  if (provider == nullptr && std::ranges::any_of(failure.frames, starts_companion)) return std::nullopt;
  std::vector<const Distribution*> users;  // the innermost first
  for (const ImportFrame& frame : std::vector(failure.frames.rbegin(), failure.frames.rend())) {
    const Distribution* user = owner_of_file(installed, frame.file);
    if (user != nullptr && user != provider && !stays_as_it_is(*user) && std::ranges::find(users, user) == users.end())
      users.push_back(user);
  }
  const auto at_least = [&](const Distribution& user, const std::string& version) {
    return VersionLimit{user.name, {">=" + version, fmt::format("{} does not import here", user.version)}};
  };
  // With no pin, the installer may have gone far back to suit some other package.
  if (!users.empty() && !is_held_back(*users[0]) && !decisions.limits.contains(users[0]->name)) {
    const Strings later = other_versions(*users[0], true, request.options, pip);
    for (size_t count = later.size(); count > 0; count = count * 3 / 4) {
      if (accepts(at_least(*users[0], later[count - 1]))) return at_least(*users[0], later[count - 1]);
    }
  }
  if (provider != nullptr && !stays_as_it_is(*provider)) {
    const std::string what = failure.module + (failure.name.empty() ? "" : "." + failure.name);
    progress(fmt::format("looking for a version of {} that has {}", provider->name, what));
    for (const bool later : {is_held_back(*provider), !is_held_back(*provider)}) {
      const auto has_it = [&](const std::string& version) {
        return version_passes(
            provider->name + "==" + version, "cuext_has_name",
            {{"module", failure.module}, {"name", failure.name}, {"installed", provider->record.parent_path()}},
            request.options, installer, pip);
      };
      const std::optional<std::string> version =
          nearest_passing(other_versions(*provider, later, request.options, pip), has_it);
      if (!version) continue;
      const VersionLimit limit{
          provider->name, {(later ? ">=" : "<=") + *version, fmt::format("{} has no {}", provider->version, what)}};
      if (accepts(limit)) return limit;
      break;
    }
  }
  // Or the package that asks for it is pinned too old, or is too new.
  for (const Distribution* user : users) {
    const Strings later = other_versions(*user, true, request.options, pip);
    if (is_held_back(*user) && !later.empty())
      return if_accepted(at_least(*user, decisions.limits.contains(user->name) ? later.back() : later[0]));
    std::optional<VersionLimit> earlier = step_back(*user, failure, installed, request.options, installer, pip);
    if (earlier && accepts(*earlier)) return earlier;
  }
  return std::nullopt;
}

}  // namespace cuext
