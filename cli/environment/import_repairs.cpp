#include "cli/environment/import_repairs.hpp"

#include "cli/environment/shared_libraries.hpp"
#include "cli/environment/version_search.hpp"
#include "cli/findings/progress.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/jit_scripts.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

std::string installed_state(const Worklist& work) {
  Key state;
  for (const auto& [name, each] : installed_distributions(work.python)) state.add(name, each.version);
  return state.hex();
}

bool add_absent(Worklist& work, const ImportFailure& failure) {
  const std::string place = failure.frames.empty() ? ""
                                                   : place_of(failure.frames.back().file, failure.frames.back().line,
                                                              work.repository.request.root);
  for (const ScriptImports& script : work.repository.scripts) {
    for (const Import& each : script.imports) {
      if (each.holder.empty() || each.top_name() != failure.module) continue;
      for (const fs::path& folder : {each.holder, each.holder.parent_path()}) {
        const bool is_project = is_file(folder / "setup.py") || is_file(folder / "pyproject.toml");
        const auto is_it = [&](const SourcePackage& source) { return source.folder == folder; };
        if (!is_project || !is_within(folder, work.repository.request.root) ||
            work.repository.is_left_out(folder.filename()))
          continue;
        if (std::ranges::any_of(work.done.sources, is_it)) return false;
        work.add({.text = folder, .place = place, .editable = true, .url = folder});
        return true;
      }
    }
  }
  const std::string module =
      known_packages().listed_part(failure.module + (failure.name.empty() ? "" : "." + failure.name));
  if (module.empty() || (!failure.name.empty() && !contains(module, "."))) return false;
  const bool is_slow = known_packages().is_extension(module) || !known_packages().on_index.contains(module);
  return (work.repository.is_main(failure.script) || !is_slow) &&
         work.add_import(work.repository.look_up(module, place));
}

/// A machine with no screen often lacks the libraries that OpenCV's usual build wants.
bool take_headless(Worklist& work, const ImportFailure& failure) {
  if (failure.frames.empty() || !Pattern(R"(lib(GL|gthread|glib|xcb|SM|Xext)\b.*cannot open)").is_in(failure.message))
    return false;
  const Distributions installed = installed_distributions(work.python);
  const Distribution* owner = owner_of_file(installed, failure.frames.back().file);
  if (owner == nullptr || !has(known_packages().same_as(owner->name), owner->name + "-headless")) return false;
  if (!work.first_time("headless " + owner->name + owner->version) ||
      !work.agreed(owner->name + "-headless", failure.message))
    return false;
  progress(fmt::format("installing {}-headless", owner->name));
  return work.installer
      .install({.requirements = {owner->name + "-headless==" + owner->version},
                .options = work.done.options,
                .no_dependencies = true,
                .reinstall = true})
      .ok();
}

bool fetch_library(Worklist& work, const ImportFailure& failure) {
  try {
    return work.first_time("library " + failure.message) && provide_shared_library(failure, work.python);
  } catch (const Stop& stop) {
    work.done.other_failures.push_back(stop.finding);
    return false;
  }
}

bool limit_version(Worklist& work, const ImportFailure& failure) {
  if (failure.is_of_machine() || work.is_locked() || !work.first_time(failure.message + installed_state(work)))
    return false;
  const PackagesRequest request = work.packages_request();
  const auto accepts = [&](const VersionLimit& limit) {
    return work.first_time("limit " + limit.name + limit.choice.specifier) &&
           can_meet(request, limit.name + limit.choice.specifier, work.installer);
  };
  std::optional<VersionLimit> limit = find_limit(failure, accepts, request, work.decisions, work.installer, work.pip);
  if (!limit) return false;
  progress(fmt::format("taking {}{}, as {}", limit->name, limit->choice.specifier, limit->choice.why));
  if (work.decisions.limits.contains(limit->name))
    limit->choice.specifier += "," + work.decisions.limits.at(limit->name).specifier;
  work.decisions.limits[limit->name] = limit->choice;
  return work.has_new_packages = true;
}

/// Puts back the versions with which the main scripts have started.
bool undo_limit(Worklist& work) {
  const Worklist::Checkpoint before = *std::exchange(work.checkpoint, std::nullopt);
  work.decisions.limits = before.limits;
  work.decisions.relaxed = before.relaxed;
  Strings changed;
  for (const auto& [name, each] : installed_distributions(work.python)) {
    if (before.installed.contains(name) && before.installed.at(name).version != each.version)
      changed.push_back(name + "==" + before.installed.at(name).version);
  }
  progress("going back to " + join(changed, ", "));
  return !changed.empty() &&
         work.installer.install({.requirements = changed, .options = work.done.options, .no_dependencies = true}).ok();
}

/// For the main scripts, and then for the next one, which is most often that for inference.
bool limit_versions(Worklist& work) {
  const std::vector<ImportFailure>& failures = work.done.import_failures;
  const auto stops_main = [&](const ImportFailure& each) {
    return work.repository.is_main(each.script) && !each.is_of_machine();
  };
  if (std::ranges::any_of(failures, stops_main)) {
    if (work.checkpoint) return undo_limit(work);
    return std::ranges::any_of(
        failures, [&](const ImportFailure& each) { return stops_main(each) && limit_version(work, each); });
  }
  work.checkpoint = {work.decisions.limits, work.decisions.relaxed, installed_distributions(work.python)};
  return std::ranges::any_of(failures, [&](const ImportFailure& each) {
    return each.script == work.repository.scripts.at(std::min<size_t>(1, work.repository.scripts.size() - 1)).script &&
           limit_version(work, each);
  });
}

}  // namespace

bool verify_changes(Worklist& work) {
  const std::string before = installed_state(work);
  if (!work.first_time("verify " + before)) return false;
  work.hooks.verify(work.done);
  return installed_state(work) != before;
}

bool repair_imports(Worklist& work) {
  const auto has_jit = [](const SourcePackage& each) {
    return each.state == SourcePackage::State::kInstalled &&
           (each.target ? !each.target->jit_scripts.empty() : !jit_scripts_under(each.folder).empty());
  };
  if (std::ranges::any_of(work.done.sources, has_jit)) work.serve_jit();
  // Verifying takes long, and other versions of plain packages can wait for the last round.
  const auto count = std::ranges::count(work.done.sources, SourcePackage::State::kInstalled, &SourcePackage::state);
  if (work.first_time(fmt::format("verify {} sources", count))) verify_changes(work);
  Strings scripts;
  for (const ScriptImports& each : work.repository.scripts) scripts.push_back(each.script);
  if (scripts.empty()) return false;
  progress("trying the scripts' imports");
  work.done.import_failures =
      check_imports(work.repository.request.root, scripts, work.repository.instructions.modules, work.python);
  work.done.has_tried_imports = true;
  bool has_added = false;
  for (const ImportFailure& each : work.is_locked() ? std::vector<ImportFailure>{} : work.done.import_failures)
    has_added = (!each.module.empty() && add_absent(work, each)) || take_headless(work, each) || has_added;
  const auto fetch = [&](const ImportFailure& each) { return fetch_library(work, each); };
  return has_added || std::ranges::any_of(work.done.import_failures, fetch) || limit_versions(work);
}

}  // namespace cuext
