#include "cli/environment/worklist.hpp"

#include "cli/findings/progress.hpp"
#include "cli/targets/git.hpp"
#include "probes/installed/copies.hpp"
#include "probes/installed/receipt.hpp"

namespace cuext {

bool Worklist::agreed(const std::string& what, const std::string& why) {
  if (has(decisions.agreed, what)) return true;
  if (done.withheld.contains(what) || !hooks.agrees(what, why)) {
    done.withheld.emplace(what, why);
    return false;
  }
  decisions.agreed.push_back(what);
  return true;
}

bool Worklist::is_from_source(const std::string& name) const {
  return std::ranges::any_of(done.sources, [&](const SourcePackage& each) { return likely_name(each.asked) == name; });
}

bool Worklist::is_installed_from(const Requirement& wanted, const Distributions& installed) const {
  const auto found = installed.find(likely_name(wanted));
  if (found == installed.end() || decisions.folders.contains(wanted.shown()) ||
      decisions.wheels.contains(wanted.shown()) || !is_url(wanted.url) || is_locked())
    return false;
  const std::optional<Receipt> receipt = read_as<Receipt>(read_json(found->second.record / kReceiptName));
  const std::optional<GitUrl> asked = GitUrl::of(wanted.url);
  const std::optional<GitUrl> there = GitUrl::of(receipt ? receipt->origin : source_in(found->second.record));
  if (!asked || !there) return needs_yes(wanted);
  return asked->identity() == there->identity() && there->revision.starts_with(asked->revision);
}

bool Worklist::needs_source(const Requirement& wanted) const {
  if (is_locked()) return has(plan.request.locked->sources, wanted.text);
  if (!has(known_packages().extensions_on_index, wanted.name)) return false;
  if (decisions.folders.contains(wanted.shown()) || decisions.wheels.contains(wanted.shown())) return true;
  Requirement allowed = wanted;
  allowed.specifier = allowed_versions(wanted, decisions);
  if (decisions.relaxed.contains(wanted.shown()) ||
      are_installed({allowed}, installed_distributions(python), pip).at(0))
    return false;
  const std::vector<Release> releases = pip.releases(wanted.name, done.options);
  const Strings versions = pip.matching(allowed.specifier, versions_of(releases));
  return !versions.empty() && std::ranges::none_of(releases, [&](const Release& each) {
    return each.version == versions.back() && each.is_wheel();
  });
}

void Worklist::add(const Requirement& wanted) {
  const auto is_fixed = [&](const std::string& line) { return line.starts_with(wanted.name + "=="); };
  const bool stays = comes_with_torch(wanted.name) || std::ranges::any_of(fixed, is_fixed);
  if (stays && (!is_locked() || std::ranges::any_of(fixed, is_fixed))) return;
  for (SourcePackage& each : done.sources) {
    if (wanted.url.empty() || each.asked.url != wanted.url) continue;
    each.is_declared = true;
    each.asked.editable = each.asked.editable || (wanted.editable && each.target && each.target->jit_scripts.empty());
    each.asked.extras = wanted.extras;
    if (each.target) pass_setup_args(wanted, *each.target);
    if (!each.target || each.target->jit_scripts.empty()) return;
  }
  if (needs_yes(wanted) || is_url(wanted.url)) {
    const Distributions installed = installed_distributions(python);
    if (is_installed_from(wanted, installed)) return;
    const bool is_there = wanted.url.empty() && are_installed({wanted}, installed, pip).at(0);
    if (needs_yes(wanted) && !is_there && !agreed(wanted.shown(), wanted.place)) return;
  }
  if (!wanted.url.empty() || needs_source(wanted)) {
    done.sources.push_back({wanted});
  } else if (merge_requirement(done.packages, keeps_pins() ? wanted : for_cuda(wanted, cuda))) {
    has_new_packages = true;
  }
}

bool Worklist::add_import(const std::optional<UndeclaredImport>& import) {
  if (!import || !first_time("import " + import->module)) return false;
  const auto has_it = [&](const SourcePackage& each) {
    return !each.folder.empty() && seems_to_provide(each.folder, import->module);
  };
  if (import->on_index.empty() && std::ranges::any_of(done.sources, has_it)) return false;
  if (find_requirement(done.packages, import->on_index) != nullptr) return false;
  if (!agreed(import->shown(), fmt::format("{} is imported at {}", import->module, import->place))) return false;
  Requirement wanted{.text = import->shown(), .place = import->place, .name = import->on_index};
  try {
    if (import->on_index.empty()) {
      const KnownSource fork = choose_fork(import->sources, repository.request.root, repository.files, pip);
      if (import->sources.size() > 1) progress(fmt::format("taking {} from {}", fork.module, fork.url));
      wanted.name = fork.name;
      wanted.url = fork.url;
    }
    add(wanted);
  } catch (const Stop& stop) {
    done.other_failures.push_back(stop.finding);
  }
  return true;
}

PackagesRequest Worklist::packages_request() const {
  PackagesRequest request{.fixed = fixed,
                          .options = done.options,
                          .spare_indexes = spare_indexes,
                          .keeps_pins = keeps_pins(),
                          .no_dependencies = is_locked()};
  for (const Requirement& each : done.packages) {
    if (done.failed_packages.contains(each.name) || is_from_source(each.name)) continue;
    request.wanted.push_back(each);
    if (has(known_packages().extensions_on_index, each.name)) request.only_wheels.push_back(each.name);
  }
  for (const Requirement& each : repository.declarations.constraints) {
    if (each.url.empty() && !comes_with_torch(each.name)) request.constraints.push_back(each);
  }
  for (const Requirement& each : limits()) request.limits.push_back(each.name + each.specifier);
  return request;
}

std::vector<Requirement> Worklist::limits() const {
  std::vector<Requirement> all = defects;
  for (const auto& [name, choice] : is_locked() ? decltype(decisions.limits){} : decisions.limits)
    all.push_back({.text = name, .name = name, .specifier = choice.specifier});
  return all;
}

}  // namespace cuext
