#include "cli/environment/provision.hpp"

#include "cli/environment/base_environment.hpp"
#include "cli/environment/import_repairs.hpp"
#include "cli/environment/published_wheels.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/jit_scripts.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr int kMostReleases = 4;  // that are tried in the place of one that fails

using State = SourcePackage::State;
/// By a source's folder: how many distributions there were when its build failed.
using Counts = std::map<fs::path, size_t>;

void add_indexes(Worklist& work) {
  for (const IndexOption& each : work.plan.indexes(false)) {
    if (!needs_yes(each) || work.agreed(redacted(each.value), each.place)) append(work.done.options, each.words());
  }
  for (const IndexOption& each : work.plan.indexes(true)) {
    if (has(work.decisions.agreed, redacted(each.value))) work.spare_indexes.push_back(each);
  }
}

/// presets/packages.toml names the versions that don't work.
void add_defects(Worklist& work) {
  const Distributions installed = installed_distributions(work.python);
  if (!work.is_locked() && !installed.contains("torchaudio")) work.defects.push_back(torchaudio_for(installed));
  for (const PackageDefect& defect : work.is_locked() ? std::vector<PackageDefect>{} : packages_preset().defects) {
    const Requirement* pin = find_requirement(work.done.packages, defect.package);
    if (defect.breaks == Breaks::kPip || !defect.torch.holds(Version::parse(installed.at("torch").version))) continue;
    if (work.repository.request.as_pinned && pin != nullptr && pin->specifier.starts_with("==")) continue;
    work.defects.push_back({.text = defect.requirement,
                            .name = defect.package,
                            .specifier = defect.requirement.substr(defect.package.size())});
  }
}

/// The code may use what a package has dropped, in places that no import reaches.
void add_known_limits(Worklist& work) {
  if (work.is_locked() || work.repository.scripts.empty()) return;
  for (const DroppedNames& row : known_packages().dropped) {
    const auto pins_it = [&](const Requirement& each) {
      return has(known_packages().same_as(row.package), each.name) && !(each.specifier + each.url).empty();
    };
    if (work.decisions.limits.contains(row.package) ||
        std::ranges::any_of(work.repository.declarations.wanted, pins_it))
      continue;
    const std::string name = first_used(work.repository.scripts[0], row);
    if (name.empty()) continue;
    work.decisions.limits[row.package] = {"<" + row.since, fmt::format("{} has no {}", row.since, name)};
    work.decisions.folders.erase(row.package);
  }
}

/// Runs `step` on each source in that state. False if there is none.
bool for_each_source(Worklist& work, State state, const std::function<void(SourcePackage&)>& step) {
  bool has_any = false;
  for (SourcePackage& each : work.done.sources) {
    if (each.state != state) continue;
    has_any = true;
    step(each);
  }
  return has_any;
}

bool fetch_sources(Worklist& work) {
  return for_each_source(work, State::kToFetch, [&](SourcePackage& each) {
    if (!take_published_wheel(work, each)) fetch_package(each, work.pip, work.done.options, work.decisions);
  });
}

bool install_sources(Worklist& work) {
  return for_each_source(work, State::kToInstall, [&](SourcePackage& each) {
    // Its setup.py may import the package, which then compiles.
    if (is_folder(each.folder) && !jit_scripts_under(each.folder).empty()) work.serve_jit();
    install_package(each, work.installer, work.python, work.done.options);
  });
}

bool install_from_indexes(Worklist& work, bool& must_install) {
  if (!std::exchange(work.has_new_packages, false)) return false;
  for (const IndexOption& each : work.spare_indexes) {
    if (has(work.decisions.needed_indexes, redacted(each.value)) && !has(work.done.options, each.value))
      append(work.done.options, each.words());
  }
  PackagesRequest request = work.packages_request();
  if (request.keeps_pins) work.decisions.relaxed.clear();
  const Distributions installed = installed_distributions(work.python);
  std::vector<Requirement> all = request.wanted;
  for (Requirement& each : all) each.specifier = specifier_of(each, work.decisions);
  for (const Requirement& each : work.limits()) {
    if (!installed.contains(each.name) || work.is_from_source(each.name)) continue;
    all.push_back(each);
    request.fixed.push_back(each.name);  // a constraint alone moves nothing that no requirement leads to
  }
  const auto lacks_extras = [&](const Requirement& each) {
    return !each.extras.empty() && !has(work.decisions.with_extras, each.with_specifier(""));
  };
  const auto missing = std::ranges::count(are_installed(all, installed, work.pip), false);
  if (std::exchange(must_install, false) || missing > 0 || std::ranges::any_of(all, lacks_extras)) {
    progress(fmt::format("installing {} with {}", missing > 0 ? counted(missing, "package") : "packages",
                         work.installer.name()));
    work.done.failed_packages.merge(install_packages(request, work.installer, work.pip, work.decisions));
    for (const Requirement& each : all) {
      if (lacks_extras(each) && !work.done.failed_packages.contains(each.name))
        work.decisions.with_extras.push_back(each.with_specifier(""));
    }
  }
  for (const std::string& text : work.is_locked() ? Strings{} : work.decisions.from_source) {
    const std::string name = text.substr(0, text.find('='));
    const bool is_needed =
        installed.contains(name) ? work.decisions.folders.contains(text) : !work.done.failed_packages.empty();
    if (work.is_from_source(name) || !is_needed) continue;
    work.done.sources.push_back(
        {{.text = text, .place = "an sdist", .name = name, .specifier = text.substr(name.size())}});
  }
  return true;
}

/// Sources are installed without theirs, so that none replaces torch and each pin can be relaxed.
bool add_dependencies(Worklist& work) {
  const Distributions installed = installed_distributions(work.python);
  bool has_any = false;
  for_each_source(work, State::kInstalled, [&](SourcePackage& source) {
    if (work.is_locked() || !work.first_time("dependencies of " + source.folder.string())) return;
    has_any = true;
    if (source.asked.url.empty()) {  // the installer may have given up for want of it
      work.has_new_packages = work.has_new_packages || !work.done.failed_packages.empty();
      work.done.failed_packages.clear();
    }
    for (Requirement each : dependencies_of(source, installed, work.pip)) {
      if (known_packages().renamed.contains(each.name))
        each = {.text = each.text, .place = each.place, .name = known_packages().renamed.at(each.name)};
      if (work.is_from_source(each.name) || work.repository.is_left_out(each.name)) continue;
      const std::vector<KnownSource> elsewhere =
          each.url.empty() ? known_packages().sources_named(each.name) : std::vector<KnownSource>{};
      if (elsewhere.empty()) work.add(each);
      if (!elsewhere.empty() && !installed.contains(each.name))
        work.add_import(work.repository.look_up(elsewhere[0].module, each.place));
    }
  });
  return has_any;
}

bool add_undeclared(Worklist& work) {
  if (!work.first_time("undeclared imports")) return false;
  Strings modules;
  for (const UndeclaredImport& each : work.repository.undeclared) modules.push_back(each.module);
  const Strings absent = absent_modules(modules, work.python);
  const Distributions installed = installed_distributions(work.python);
  for (const UndeclaredImport& each : work.repository.undeclared) {
    // What an earlier run has added stays in the lists, and so in a lock.
    const bool was_added = has(work.decisions.agreed, each.shown()) && each.sources.size() < 2;
    const auto is_taken = [&](const KnownSource& fork) {
      return (work.decisions.folders.contains(fork.url) || work.decisions.wheels.contains(fork.url)) &&
             installed.contains(fork.name);
    };
    const auto taken = std::ranges::find_if(each.sources, is_taken);
    if (taken != each.sources.end()) {
      work.add({.text = taken->url, .place = each.place, .name = taken->name, .url = taken->url});
    } else if (each.is_needed && has(absent, each.module)) {
      work.add_import(each);
    } else if (installed.contains(each.on_index) && (was_added || each.is_needed)) {
      work.add({.text = each.on_index, .place = each.place, .name = each.on_index});
    }
  }
  return true;
}

bool build_extensions(Worklist& work, Counts& installed_at_failure) {
  std::vector<const SourcePackage*> pending;
  for_each_source(work, State::kToBuild, [&](SourcePackage& each) { pending.push_back(&each); });
  if (pending.empty()) return false;
  if (work.python.lacks_installer && work.first_time("ensurepip"))  // if that fails, the build says what to do
    run({.argv = {work.python.executable, "-m", "ensurepip"}, .cwd = work.python.prefix, .must_finish = true});
  const Failures failures = work.hooks.build(pending);
  for_each_source(work, State::kToBuild, [&](SourcePackage& each) {
    const auto failed =
        std::ranges::find_if(failures, [&](const Failure& failure) { return failure.source == each.target->source; });
    each.failure = failed == failures.end() ? std::nullopt : std::optional(failed->finding);
    each.state = each.failure ? State::kFailed : State::kInstalled;
    if (each.failure && each.failure->id == "no-extension" && each.is_declared) {
      each = {each.asked, State::kToInstall, each.folder};
    } else if (each.failure) {
      installed_at_failure[each.folder] =
          installed_distributions(work.python).size() - (pending.size() > failures.size() ? 1 : 0);
    }
  });
  return true;
}

/// A build script may import another extension, or what that depends on.
bool retry_builds(Worklist& work, Counts& installed_at_failure) {
  const size_t count = installed_distributions(work.python).size();
  bool has_any = false;
  for_each_source(work, State::kFailed, [&](SourcePackage& each) {
    const bool may_lack_package =
        each.target && has(Strings{"setup-failed", "build-requirement-missing", "module-not-found"}, each.failure->id);
    if (!may_lack_package || installed_at_failure[each.folder] >= count) return;
    each.state = State::kToBuild;
    has_any = true;
  });
  return has_any;
}

/// A pinned sdist may be older than this Python, torch or compiler.
bool take_later_releases(Worklist& work) {
  static const Strings kAgeing = {"compile-failed",    "link-failed",      "setup-failed",
                                  "removed-torch-api", "removed-cuda-api", "removed-numpy-api"};
  bool has_any = false;
  for_each_source(work, State::kFailed, [&](SourcePackage& each) {
    const std::string shown = each.asked.shown();
    const std::string pin = after(specifier_of(each.asked, work.decisions), "==").value_or("");
    if (work.keeps_pins() || !each.asked.url.empty() || pin.empty() || !has(kAgeing, each.failure->id) ||
        work.count_try("later " + shown) > kMostReleases)
      return;
    const std::string limit = allowed_versions({.text = "", .name = each.asked.name}, work.decisions);
    const Strings later = work.pip.matching(">" + replace_all(pin, ".*", "") + (limit.empty() ? "" : "," + limit),
                                            versions_of(work.pip.releases(each.asked.name, work.done.options)));
    if (later.empty()) return;
    const auto is_next_series = [&](const std::string& version) {
      return Version::parse(version).release() == Version::parse(later[0]).release();
    };
    const std::string version = *std::find_if(later.rbegin(), later.rend(), is_next_series);
    progress(fmt::format("taking {} {}, as {} does not build here", each.asked.name, version, pin));
    work.decisions.relaxed[shown] = {"==" + version, "it does not build here"};
    work.decisions.folders.erase(shown);
    each = {each.asked};
    has_any = true;
  });
  return has_any;
}

/// A repository that is named with no revision may have moved on past this torch or Python.
bool take_earlier_releases(Worklist& work) {
  static const Pattern about_versions(R"((torch|python).*\d\.\d)", Pattern::Style::kAnyCase);
  bool has_any = false;
  for_each_source(work, State::kFailed, [&](SourcePackage& each) {
    const std::string cause = after(each.failure->summary, "failed: ").value_or("");
    const std::string shown = each.asked.shown();
    if (work.is_locked() || !has(Strings{"setup-failed", "torch-too-old"}, each.failure->id) ||
        !about_versions.is_in(cause))
      return;
    if (work.count_try("earlier " + shown) > kMostReleases) return;
    const std::string tag = fetch_earlier_release(each, work.pip, work.decisions);
    if (tag.empty()) return;
    progress(fmt::format("taking {} of {}", tag, shown));
    work.decisions.tags[shown] = fmt::format("{}, as a later one says: {}", tag, cause);
    has_any = true;
  });
  return has_any;
}

/// False if the user has not agreed to what it takes.
bool start_with_torch(Worklist& work) {
  const auto agrees = [&](const std::string& what, const std::string& why) { return work.agreed(what, why); };
  work.fixed = provide_torch(work.plan, work.installer, work.done.options, agrees);
  if (work.fixed.empty()) return false;
  work.cuda = Version::parse(read_torch(probe_python(Setting{work.python.executable, {}})).cuda);
  if (work.plan.torch && work.plan.torch_index.empty())
    std::erase_if(work.done.withheld, [](auto& each) { return each.second == kForTorch; });
  return true;
}

void add_repository(Worklist& work) {
  for (const Target& target : work.repository.extensions) {
    const Requirement found{
        .text = target.folder, .editable = work.repository.needs_in_place(target), .url = target.folder};
    work.done.sources.push_back({found, State::kToBuild, target.folder, target, std::nullopt, false});
  }
  add_known_limits(work);
  for (const Requirement& each : work.repository.declarations.wanted) work.add(each);
  add_defects(work);
}

}  // namespace

Provisioned provision(SetupPlan& plan, const ProvisionHooks& hooks) {
  Provisioned done;
  done.other_failures = fetch_submodules(plan);
  if (plan.environment.is_new) {
    plan.environment.python = make_environment(plan.environment);
    plan.read_again();
  }
  const InstallerMark mark(plan.environment.python);
  Worklist work(plan, hooks, done);
  add_indexes(work);
  if (start_with_torch(work)) {
    add_repository(work);
    bool must_install = mark.was_killed;
    Counts installed_at_failure;
    // The order lets all extensions be built at once, after what their build scripts import.
    do {
      plan.decisions.save(work.python.prefix);
    } while (fetch_sources(work) || install_from_indexes(work, must_install) || install_sources(work) ||
             add_dependencies(work) || add_undeclared(work) || build_extensions(work, installed_at_failure) ||
             retry_builds(work, installed_at_failure) || take_later_releases(work) || take_earlier_releases(work) ||
             repair_imports(work) || verify_changes(work));
    plan.decisions.save(work.python.prefix);
  }
  mark.remove();
  return done;
}

}  // namespace cuext
