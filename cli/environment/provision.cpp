#include "cli/environment/provision.hpp"

#include "cli/environment/base_environment.hpp"
#include "cli/environment/version_search.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/git.hpp"
#include "probes/installed/copies.hpp"
#include "probes/platform/files.hpp"
#include "probes/project/jit_scripts.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

using State = SourcePackage::State;

class Provision {
 public:
  Provision(SetupPlan& plan, const ProvisionHooks& hooks, Provisioned& done)
      : plan_(plan),
        repository_(*plan.repository),
        decisions_(plan.decisions),
        pip_(*plan.pip),
        python_(plan.environment.python),
        hooks_(hooks),
        done_(done),
        installer_(pip_),
        mark_(python_),
        has_new_packages_(true),
        must_install_(mark_.was_killed) {}

  void run() {
    add_indexes();
    const auto is_agreed = [&](const std::string& what, const std::string& why) { return agreed(what, why); };
    fixed_ = provide_torch(plan_, installer_, done_.options, is_agreed);
    if (fixed_.empty()) return mark_.remove();
    cuda_ = Version::parse(read_torch(probe_python(Setting{python_.executable, {}})).cuda);
    if (plan_.torch && plan_.torch_index.empty())
      std::erase_if(done_.withheld, [](auto& each) { return each.second == kForTorch; });
    for (const Target& target : repository_.extensions) {
      done_.sources.push_back(
          {{.text = target.folder, .editable = repository_.needs_in_place(target), .url = target.folder},
           State::kToBuild,
           target.folder,
           target,
           std::nullopt,
           false});
    }
    for (const Requirement& each : repository_.declarations.wanted) add(each);
    add_defects();
    // The order lets all extensions be built at once, after what their build scripts import.
    while (fetch_sources() || install_packages() || install_sources() || add_dependencies() || add_undeclared() ||
           build() || retry_builds() || repair_imports()) {
      decisions_.save(python_.prefix);
    }
    decisions_.save(python_.prefix);
    mark_.remove();
  }

 private:
  bool agreed(const std::string& what, const std::string& why) {
    if (has(decisions_.agreed, what)) return true;
    if (done_.withheld.contains(what) || !hooks_.agrees(what, why)) {
      done_.withheld.emplace(what, why);
      return false;
    }
    decisions_.agreed.push_back(what);
    return true;
  }

  bool first_time(const std::string& deed) { return tried_.insert(deed).second; }
  std::string installed_state() const {
    Key state;
    for (const auto& [name, each] : installed_distributions(python_)) state.add(name, each.version);
    return state.hex();
  }
  bool is_locked() const { return plan_.request.locked.has_value(); }

  void add_indexes() {
    for (const IndexOption& each : plan_.indexes(false)) {
      if (!needs_yes(each) || agreed(redacted(each.value), each.place)) append(done_.options, each.words());
    }
    for (const IndexOption& each : plan_.indexes(true)) {
      if (has(decisions_.agreed, redacted(each.value))) spare_indexes_.push_back(each);
    }
  }

  /// presets/packages.toml names the versions that don't work.
  void add_defects() {
    const Distributions installed = installed_distributions(python_);
    for (const PackageDefect& defect : is_locked() ? std::vector<PackageDefect>{} : packages_preset().defects) {
      const Requirement* pin = find_requirement(done_.packages, defect.package);
      if (defect.breaks == Breaks::kPip || !defect.torch.holds(Version::parse(installed.at("torch").version))) continue;
      if (repository_.request.as_pinned && pin != nullptr && pin->specifier.starts_with("==")) continue;
      defects_.push_back({.text = defect.requirement,
                          .name = defect.package,
                          .specifier = defect.requirement.substr(defect.package.size())});
    }
  }

  bool is_from_source(const std::string& name) const {
    return std::ranges::any_of(done_.sources,
                               [&](const SourcePackage& each) { return likely_name(each.asked) == name; });
  }

  /// By the user, or by an earlier run with another list.
  bool is_installed_from(const Requirement& wanted, const Distributions& installed) const {
    const auto found = installed.find(likely_name(wanted));
    if (found == installed.end() || decisions_.folders.contains(wanted.shown()) || !is_url(wanted.url) || is_locked())
      return false;
    if (needs_yes(wanted)) return true;
    const std::optional<GitUrl> asked = GitUrl::of(wanted.url);
    const std::optional<GitUrl> there = GitUrl::of(source_in(found->second.record));
    return asked && there && asked->identity() == there->identity() && there->revision.starts_with(asked->revision);
  }

  /// A known extension comes as a wheel only if its newest version that fits has one.
  bool needs_source(const Requirement& wanted) const {
    if (is_locked()) return has(plan_.request.locked->sources, wanted.text);
    if (!has(known_packages().extensions_on_index, wanted.name)) return false;
    if (decisions_.folders.contains(wanted.shown())) return true;
    if (decisions_.relaxed.contains(wanted.shown()) ||
        are_installed({wanted}, installed_distributions(python_), pip_).at(0))
      return false;
    const std::vector<Release> releases = pip_.releases(wanted.name, done_.options);
    const Strings versions = pip_.matching(wanted.specifier, versions_of(releases));
    return !versions.empty() && std::ranges::none_of(releases, [&](const Release& each) {
      return each.version == versions.back() && each.is_wheel();
    });
  }

  void add(const Requirement& wanted) {
    const auto is_fixed = [&](const std::string& line) { return line.starts_with(wanted.name + "=="); };
    const bool stays = comes_with_torch(wanted.name) || std::ranges::any_of(fixed_, is_fixed);
    if (stays && (!is_locked() || std::ranges::any_of(fixed_, is_fixed))) return;
    for (SourcePackage& each : done_.sources) {
      if (wanted.url.empty() || each.asked.url != wanted.url) continue;
      each.is_declared = true;
      each.asked.editable = each.asked.editable || (wanted.editable && each.target && each.target->jit_scripts.empty());
      each.asked.extras = wanted.extras;
      if (!each.target || each.target->jit_scripts.empty()) return;
    }
    if (needs_yes(wanted) || is_url(wanted.url)) {
      const Distributions installed = installed_distributions(python_);
      if (is_installed_from(wanted, installed)) return;
      const bool is_there = wanted.url.empty() && are_installed({wanted}, installed, pip_).at(0);
      if (needs_yes(wanted) && !is_there && !agreed(wanted.shown(), wanted.place)) return;
    }
    if (!wanted.url.empty() || needs_source(wanted)) {
      done_.sources.push_back({wanted});
    } else if (merge_requirement(done_.packages,
                                 repository_.request.as_pinned || is_locked() ? wanted : for_cuda(wanted, cuda_))) {
      has_new_packages_ = true;
    }
  }

  /// Runs `step` on each source in that state. False if there is none.
  bool for_each_source(State state, const std::function<void(SourcePackage&)>& step) {
    bool has_any = false;
    for (SourcePackage& each : done_.sources) {
      if (each.state != state) continue;
      has_any = true;
      step(each);
    }
    return has_any;
  }

  bool fetch_sources() {
    return for_each_source(State::kToFetch,
                           [&](SourcePackage& each) { fetch_package(each, pip_, done_.options, decisions_); });
  }

  bool install_sources() {
    return for_each_source(State::kToInstall,
                           [&](SourcePackage& each) { install_package(each, installer_, python_, done_.options); });
  }

  PackagesRequest packages_request() const {
    PackagesRequest request{.fixed = fixed_,
                            .options = done_.options,
                            .spare_indexes = spare_indexes_,
                            .keeps_pins = repository_.request.as_pinned || is_locked(),
                            .no_dependencies = is_locked()};
    for (const Requirement& each : done_.packages) {
      if (done_.failed_packages.contains(each.name) || is_from_source(each.name)) continue;
      request.wanted.push_back(each);
      if (has(known_packages().extensions_on_index, each.name)) request.only_wheels.push_back(each.name);
    }
    for (const Requirement& each : repository_.declarations.constraints) {
      if (each.url.empty() && !comes_with_torch(each.name)) request.constraints.push_back(each);
    }
    for (const Requirement& each : limits()) request.limits.push_back(each.name + each.specifier);
    return request;
  }

  std::vector<Requirement> limits() const {
    std::vector<Requirement> all = defects_;
    for (const auto& [name, choice] : is_locked() ? decltype(decisions_.limits){} : decisions_.limits)
      all.push_back({.text = name, .name = name, .specifier = choice.specifier});
    return all;
  }

  bool install_packages() {
    if (!std::exchange(has_new_packages_, false)) return false;
    for (const IndexOption& each : spare_indexes_) {
      if (has(decisions_.needed_indexes, redacted(each.value)) && !has(done_.options, each.value))
        append(done_.options, each.words());
    }
    PackagesRequest request = packages_request();
    if (request.keeps_pins) decisions_.relaxed.clear();
    const Distributions installed = installed_distributions(python_);
    std::vector<Requirement> all = request.wanted;
    for (Requirement& each : all) each.specifier = specifier_of(each, decisions_);
    for (const Requirement& each : limits()) {
      if (!installed.contains(each.name)) continue;
      all.push_back(each);
      request.fixed.push_back(each.name);  // a constraint alone moves nothing that no requirement leads to
    }
    const auto lacks_extras = [&](const Requirement& each) {
      return !each.extras.empty() && !has(decisions_.with_extras, each.with_specifier(""));
    };
    const auto missing = std::ranges::count(are_installed(all, installed, pip_), false);
    if (std::exchange(must_install_, false) || missing > 0 || std::ranges::any_of(all, lacks_extras)) {
      progress(fmt::format("installing {} with {}", missing > 0 ? counted(missing, "package") : "packages",
                           installer_.name()));
      done_.failed_packages.merge(cuext::install_packages(request, installer_, pip_, decisions_));
      for (const Requirement& each : all) {
        if (lacks_extras(each) && !done_.failed_packages.contains(each.name))
          decisions_.with_extras.push_back(each.with_specifier(""));
      }
    }
    for (const std::string& text : is_locked() ? Strings{} : decisions_.from_source) {
      const std::string name = text.substr(0, text.find('='));
      if (is_from_source(name) || (!installed.contains(name) && done_.failed_packages.empty())) continue;
      done_.sources.push_back(
          {{.text = text, .place = "an sdist", .name = name, .specifier = text.substr(name.size())}});
    }
    return true;
  }

  /// Sources are installed without theirs, so that none replaces torch and each pin can be relaxed.
  bool add_dependencies() {
    const Distributions installed = installed_distributions(python_);
    bool has_any = false;
    for_each_source(State::kInstalled, [&](SourcePackage& source) {
      if (is_locked() || !first_time("dependencies of " + source.folder.string())) return;
      has_any = true;
      if (source.asked.url.empty()) {  // the installer may have given up for want of it
        has_new_packages_ = has_new_packages_ || !done_.failed_packages.empty();
        done_.failed_packages.clear();
      }
      const Distribution* distribution = distribution_of(source, installed);
      std::vector<Requirement> needed =
          distribution != nullptr ? distribution->requirements() : std::vector<Requirement>{};
      for (Requirement& each : needed) each.source = Requirement::Source::kInstructions;  // the user can't correct them
      parse_requirements(needed, pip_, {.extras = source.asked.extras});
      for (Requirement& each : needed) {
        each.source = Requirement::Source::kDeclared;
        if (known_packages().renamed.contains(each.name))
          each = {.text = each.text, .place = each.place, .name = known_packages().renamed.at(each.name)};
        if (is_from_source(each.name) || repository_.is_left_out(each.name)) continue;
        const std::vector<KnownSource> elsewhere =
            each.url.empty() ? known_packages().sources_named(each.name) : std::vector<KnownSource>{};
        if (elsewhere.empty()) add(each);
        if (!elsewhere.empty() && !installed.contains(each.name))
          add_import(repository_.look_up(elsewhere[0].module, each.place));
      }
    });
    return has_any;
  }

  /// False if that changes nothing.
  bool add_import(const std::optional<UndeclaredImport>& import) {
    if (!import || !first_time("import " + import->module)) return false;
    const auto has_it = [&](const SourcePackage& each) {
      return !each.folder.empty() && seems_to_provide(each.folder, import->module);
    };
    if (import->on_index.empty() && std::ranges::any_of(done_.sources, has_it)) return false;
    if (find_requirement(done_.packages, import->on_index) != nullptr) return false;
    if (!agreed(import->shown(), fmt::format("{} is imported at {}", import->module, import->place))) return false;
    Requirement wanted{.text = import->shown(), .place = import->place, .name = import->on_index};
    try {
      if (import->on_index.empty()) {
        const KnownSource fork = choose_fork(import->sources, repository_.request.root, repository_.files, pip_);
        if (import->sources.size() > 1) progress(fmt::format("taking {} from {}", fork.module, fork.url));
        wanted.name = fork.name;
        wanted.url = fork.url;
      }
      add(wanted);
    } catch (const Stop& stop) {
      done_.other_failures.push_back(stop.finding);
    }
    return true;
  }

  bool add_undeclared() {
    if (!first_time("undeclared imports")) return false;
    Strings modules;
    for (const UndeclaredImport& each : repository_.undeclared) modules.push_back(each.module);
    const Strings absent = absent_modules(modules, python_);
    const Distributions installed = installed_distributions(python_);
    for (const UndeclaredImport& each : repository_.undeclared) {
      // What an earlier run has added stays in the lists, and so in a lock.
      const bool was_added = has(decisions_.agreed, each.shown()) && each.sources.size() < 2;
      const auto is_taken = [&](const KnownSource& fork) {
        return decisions_.folders.contains(fork.url) && installed.contains(fork.name);
      };
      const auto taken = std::ranges::find_if(each.sources, is_taken);
      if (taken != each.sources.end()) {
        add({.text = taken->url, .place = each.place, .name = taken->name, .url = taken->url});
      } else if (each.is_needed && has(absent, each.module)) {
        add_import(each);
      } else if (installed.contains(each.on_index) && (was_added || each.is_needed)) {
        add({.text = each.on_index, .place = each.place, .name = each.on_index});
      }
    }
    return true;
  }

  bool build() {
    std::vector<const SourcePackage*> pending;
    for_each_source(State::kToBuild, [&](SourcePackage& each) { pending.push_back(&each); });
    if (pending.empty()) return false;
    const Failures failures = hooks_.build(pending);
    for_each_source(State::kToBuild, [&](SourcePackage& each) {
      const auto failed =
          std::ranges::find_if(failures, [&](const Failure& failure) { return failure.source == each.target->source; });
      each.failure = failed == failures.end() ? std::nullopt : std::optional(failed->finding);
      each.state = each.failure ? State::kFailed : State::kInstalled;
      if (each.failure && each.failure->id == "no-extension" && each.is_declared) {
        each = {each.asked, State::kToInstall, each.folder};
      } else if (each.failure) {
        installed_at_failure_[each.folder] =
            installed_distributions(python_).size() - (pending.size() > failures.size() ? 1 : 0);
      }
    });
    return true;
  }

  /// A build script may import another extension, or what that depends on.
  bool retry_builds() {
    const size_t count = installed_distributions(python_).size();
    bool has_any = false;
    for_each_source(State::kFailed, [&](SourcePackage& each) {
      const bool may_lack_package =
          each.target &&
          has(Strings{"setup-failed", "build-requirement-missing", "module-not-found"}, each.failure->id);
      if (!may_lack_package || installed_at_failure_[each.folder] >= count) return;
      each.state = State::kToBuild;
      has_any = true;
    });
    return has_any;
  }

  bool is_main(const fs::path& script) const {
    const auto end = repository_.scripts.begin() + static_cast<std::ptrdiff_t>(repository_.main_scripts);
    return std::any_of(repository_.scripts.begin(), end,
                       [&](const ScriptImports& each) { return each.script == script; });
  }

  bool add_absent(const ImportFailure& failure) {
    const std::string place = failure.frames.empty() ? ""
                                                     : place_of(failure.frames.back().file, failure.frames.back().line,
                                                                repository_.request.root);
    for (const ScriptImports& script : repository_.scripts) {
      for (const Import& each : script.imports) {
        if (each.holder.empty() || each.top_name() != failure.module) continue;
        for (const fs::path& folder : {each.holder, each.holder.parent_path()}) {
          const bool is_project = is_file(folder / "setup.py") || is_file(folder / "pyproject.toml");
          const auto is_it = [&](const SourcePackage& source) { return source.folder == folder; };
          if (!is_project || !is_within(folder, repository_.request.root) || repository_.is_left_out(folder.filename()))
            continue;
          if (std::ranges::any_of(done_.sources, is_it)) return false;
          add({.text = folder, .place = place, .editable = true, .url = folder});
          return true;
        }
      }
    }
    const std::string module =
        known_packages().listed_part(failure.module + (failure.name.empty() ? "" : "." + failure.name));
    if (module.empty() || (!failure.name.empty() && !contains(module, "."))) return false;
    const bool is_slow = known_packages().is_extension(module) || !known_packages().on_index.contains(module);
    return (is_main(failure.script) || !is_slow) && add_import(repository_.look_up(module, place));
  }

  /// A machine with no screen often lacks the libraries that OpenCV's usual build wants.
  bool take_headless(const ImportFailure& failure) {
    if (failure.frames.empty() || !Pattern(R"(lib(GL|gthread|glib|xcb|SM|Xext)\b.*cannot open)").is_in(failure.message))
      return false;
    const Distributions installed = installed_distributions(python_);
    const Distribution* owner = owner_of_file(installed, failure.frames.back().file);
    if (owner == nullptr || !has(known_packages().same_as(owner->name), owner->name + "-headless")) return false;
    if (!first_time("headless " + owner->name + owner->version) || !agreed(owner->name + "-headless", failure.message))
      return false;
    progress(fmt::format("installing {}-headless", owner->name));
    return installer_
        .install({.requirements = {owner->name + "-headless==" + owner->version},
                  .options = done_.options,
                  .no_dependencies = true,
                  .reinstall = true})
        .ok();
  }

  bool limit_version(const ImportFailure& failure) {
    if (!is_main(failure.script) || is_locked()) return false;
    if (!first_time(failure.message + installed_state())) return false;
    const PackagesRequest request = packages_request();
    for (VersionLimit limit : limits_for(failure, request, decisions_, installer_, pip_)) {
      if (!first_time("limit " + limit.name + limit.choice.specifier) ||
          !can_meet(request, limit.name + limit.choice.specifier, installer_))
        continue;
      progress(fmt::format("taking {}{}, as {}", limit.name, limit.choice.specifier, limit.choice.why));
      if (decisions_.limits.contains(limit.name))
        limit.choice.specifier += "," + decisions_.limits.at(limit.name).specifier;
      decisions_.limits[limit.name] = limit.choice;
      return has_new_packages_ = true;
    }
    return false;
  }

  bool repair_imports() {
    const auto has_jit = [](const SourcePackage& each) {
      return each.state == State::kInstalled &&
             (each.target ? !each.target->jit_scripts.empty() : !jit_scripts_under(each.folder).empty());
    };
    if (std::ranges::any_of(done_.sources, has_jit) && first_time("jit")) hooks_.serve_jit();
    if (first_time("verify " + installed_state())) hooks_.verify(done_);
    Strings scripts;
    for (const ScriptImports& each : repository_.scripts) scripts.push_back(each.script);
    if (scripts.empty()) return false;
    progress("trying the scripts' imports");
    done_.import_failures = check_imports(repository_.request.root, scripts, repository_.instructions.modules, python_);
    done_.has_tried_imports = true;
    bool has_added = false;
    for (const ImportFailure& each : is_locked() ? std::vector<ImportFailure>{} : done_.import_failures)
      has_added = (!each.module.empty() && add_absent(each)) || take_headless(each) || has_added;
    return has_added || std::ranges::any_of(done_.import_failures, [&](const ImportFailure& each) {
             return !each.wants_gpu && limit_version(each);
           });
  }

  SetupPlan& plan_;
  const Repository& repository_;
  Decisions& decisions_;
  const Pip& pip_;
  const Python& python_;
  const ProvisionHooks& hooks_;
  Provisioned& done_;
  Installer installer_;
  InstallerMark mark_;
  bool has_new_packages_;
  bool must_install_;
  Strings fixed_;
  Version cuda_;  // torch's
  std::vector<Requirement> defects_;
  std::vector<IndexOption> spare_indexes_;
  std::set<std::string> tried_;
  std::map<fs::path, size_t> installed_at_failure_;  // how many distributions there were
};

}  // namespace

Provisioned provision(SetupPlan& plan, const ProvisionHooks& hooks) {
  Provisioned done;
  done.other_failures = fetch_submodules(plan);
  if (plan.environment.is_new) {
    plan.environment.python = make_environment(plan.environment);
    plan.read_again();
  }
  Provision(plan, hooks, done).run();
  return done;
}

}  // namespace cuext
