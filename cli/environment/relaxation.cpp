#include "cli/environment/relaxation.hpp"

#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

struct Entry {
  const Requirement* asked;
  bool is_constraint;
  std::string specifier;  // being tried
};
using Entries = std::vector<Entry*>;

/// Calls `reject` for each that `accepts` does not take, with few tries if those are few.
void sift(const Entries& group, const std::function<bool(const Entries&)>& accepts,
          const std::function<void(Entry&)>& reject) {
  if (group.empty() || accepts(group)) return;
  if (group.size() == 1) return reject(*group[0]);
  const auto middle = group.begin() + static_cast<std::ptrdiff_t>(group.size() / 2);
  sift({group.begin(), middle}, accepts, reject);
  sift({middle, group.end()}, accepts, reject);
}

/// "1.19" for "==1.19.*"; empty if there is no upper limit.
std::string pinned_version(const std::string& specifier) {
  return join(Pattern(R"((?:==|~=|<=?)(\d+(?:\.\d+)*))").groups(specifier), "");
}

class Relaxation {
 public:
  Relaxation(const PackagesRequest& request, const Installer& installer, const Pip& pip, Decisions& decisions)
      : request_(request),
        installer_(installer),
        pip_(pip),
        decisions_(decisions),
        only_wheels_(request.only_wheels),
        options_(request.options) {
    for (const Requirement& each : request.wanted) entries_.push_back({&each, false, specifier_of(each, decisions)});
    for (const Requirement& each : request.constraints)
      entries_.push_back({&each, true, specifier_of(each, decisions)});
    for (Entry& each : entries_) kept_.push_back(&each);
  }

  std::map<std::string, Finding> run() {
    if (!request_.keeps_pins) relax_pins_without_wheels();
    for (bool is_narrowed = false;;) {
      const Outcome outcome = call(for_installer(kept_));
      if (outcome.ok()) return failures_;
      const bool has_learnt = note_failed_build(outcome.output);
      if (has_learnt && leave_out_source(outcome.output)) continue;
      if (is_narrowed && !has_learnt)
        throw Stop(install_failure(installer_.name() + " could not install the packages", outcome.output));
      narrow();
      is_narrowed = true;
    }
  }

 private:
  InstallRequest for_installer(const Entries& entries) const {
    InstallRequest call{request_.fixed, request_.limits, options_, only_wheels_};
    call.no_dependencies = request_.no_dependencies;
    for (const Entry* each : entries) {
      if (!each->is_constraint) call.requirements.push_back(each->asked->with_specifier(each->specifier));
      if (each->is_constraint) call.constraints.push_back(each->asked->name + each->specifier);
    }
    return call;
  }

  Outcome call(const InstallRequest& request) {
    Outcome outcome = installer_.install(request);
    output_ = outcome.output;
    // No pin is to blame for that.
    if (!outcome.ok() && Installer::could_not_connect(output_) && !Installer::failed_build(output_))
      throw Stop(install_failure(installer_.name() + " can't reach an index", output_));
    return outcome;
  }

  bool resolves(const Entries& entries) {
    while (true) {
      InstallRequest request = for_installer(entries);
      request.is_dry_run = request.is_repeat = true;
      if (call(request).ok()) return true;
      if (!note_failed_build(output_)) return false;
    }
  }

  /// From then on that package comes as a wheel, or else through cuext's own build. False if this is no news.
  bool note_failed_build(const std::string& output) {
    const std::optional<FailedBuild> failed = Installer::failed_build(output);
    if (!failed || has(only_wheels_, failed->name)) return false;
    only_wheels_.push_back(failed->name);
    const std::string text = failed->name + (failed->version.empty() ? "" : "==" + failed->version);
    const bool wants_source =
        request_.keeps_pins || wheel_versions(failed->name).empty() || contains(output, "module named 'torch'");
    if (wants_source && !has(decisions_.from_source, text)) decisions_.from_source.push_back(text);
    return true;
  }

  /// If the package whose build has just failed is listed and has no wheel, no search is needed to blame it.
  bool leave_out_source(const std::string& output) {
    const std::string& name = only_wheels_.back();
    const auto is_it = [&](const Entry* each) { return !each->is_constraint && each->asked->name == name; };
    const auto found = std::ranges::find_if(kept_, is_it);
    if (found == kept_.end() || !wheel_versions(name).empty()) return false;
    give_up(**found, output);
    std::erase_if(kept_, is_it);
    return true;
  }

  void give_up(const Entry& entry, const std::string& output) {
    const std::string summary = fmt::format("{} ({}) can't be installed", entry.asked->shown(), entry.asked->place);
    failures_.emplace(entry.asked->name, install_failure(summary, output));
  }

  const std::vector<Release>& releases(const std::string& name) {
    if (!releases_.contains(name)) releases_[name] = pip_.releases(name, options_);
    return releases_.at(name);
  }

  Strings wheel_versions(const std::string& name) {
    std::vector<Release> wheels = releases(name);
    std::erase_if(wheels, [](const Release& each) { return !each.is_wheel(); });
    return versions_of(wheels);
  }

  void relax(Entry& entry, const std::string& specifier, const std::string& why) {
    entry.specifier = specifier;
    const auto [choice, is_first] = decisions_.relaxed.try_emplace(entry.asked->shown(), VersionChoice{specifier, why});
    choice->second.specifier = specifier;
  }

  /// Compiling an old NumPy or OpenCV for a new Python takes long, and then fails.
  void relax_pins_without_wheels() {
    const Distributions installed = installed_distributions(pip_.python());
    Entries pins = kept_;
    std::erase_if(pins, [&](const Entry* each) {
      const auto found = installed.find(each->asked->name);
      return pinned_version(each->specifier).empty() ||
             (found != installed.end() && each->specifier == "==" + found->second.version);
    });
    const auto have_wheels = [&](const Entries& group) {
      InstallRequest request{.requirements = {},
                             .options = options_,
                             .only_wheels = {":all:"},
                             .is_dry_run = true,
                             .no_dependencies = true};
      for (const Entry* each : group) request.requirements.push_back(each->asked->name + each->specifier);
      return call(request).ok();
    };
    sift(pins, have_wheels, [&](Entry& entry) {
      const std::string& name = entry.asked->name;
      const auto is_compiled = [](const Release& each) {
        return each.is_wheel() && !contains(each.url, "-none-any.whl");
      };
      const std::vector<Release>& all = releases(name);
      const bool has_sdist = !pip_.matching(entry.specifier, versions_of(all)).empty();
      if (all.empty() || (has_sdist && std::none_of(all.begin(), all.end(), is_compiled))) return;
      const Strings later = pip_.matching(">=" + pinned_version(entry.specifier), wheel_versions(name));
      relax(entry, later.empty() ? "" : "==" + later[0],
            fmt::format("it has no {} for Python {}", has_sdist ? "wheel" : "release",
                        Version::parse(pip_.python().version).release()));
    });
  }

  /// First finds the packages that can be had at all, then adds the pins to them.
  void narrow() {
    if (resolves(kept_)) return;
    progress("finding the versions that go together");
    const Entries all = std::exchange(kept_, {});
    if (!resolves({})) throw Stop(install_failure(installer_.name() + " does not accept the installed torch", output_));
    std::map<Entry*, std::string> pins;
    for (Entry* each : request_.keeps_pins ? Entries{} : all) pins[each] = std::exchange(each->specifier, "");
    const auto can_add = [&](const Entries& group) {
      Entries more = kept_;
      append(more, group);
      if (!resolves(more)) return false;
      kept_ = more;
      return true;
    };
    sift(all, can_add, [&](Entry& entry) {
      const std::string output = output_;
      if (!has_spare_index(entry, can_add)) give_up(entry, output);
    });

    Entries pinned = kept_;
    std::erase_if(pinned, [&](Entry* each) { return pins[each].empty(); });
    const auto can_pin = [&](const Entries& group) {
      for (Entry* each : group) each->specifier = pins[each];
      if (resolves(kept_)) return true;
      for (Entry* each : group) each->specifier.clear();
      return false;
    };
    // A try takes seconds. So the pins that the installer blames are set aside first, and the rest go in at once.
    Entries suspects;
    while (!pinned.empty() && !can_pin(pinned)) {
      const auto blamed = std::find_if(pinned.rbegin(), pinned.rend(), [&](Entry* each) { return is_blamed(*each); });
      const auto first = blamed == pinned.rend() ? pinned.begin() : std::prev(blamed.base());
      const auto last = blamed == pinned.rend() ? pinned.end() : blamed.base();
      suspects.insert(suspects.begin(), first, last);
      pinned.erase(first, last);
    }
    sift(suspects, can_pin, [&](Entry& entry) { relax_conflict(entry, pins[&entry]); });
  }

  /// By the last call, in the words of uv or of pip.
  bool is_blamed(const Entry& entry) const {
    const std::string name = replace_all(entry.asked->name, "-", "[-_.]");
    return Pattern(fmt::format(R"((require|and|requested|\(constraint\)|found\s+for)\s+{}(\[|[=<>~!]))", name),
                   Pattern::Style::kAnyCase)
        .is_in(output_);
  }

  bool has_spare_index(Entry& entry, const std::function<bool(const Entries&)>& can_add) {
    const Strings before = options_;
    for (const IndexOption& index : request_.spare_indexes) {
      if (index.place != entry.asked->place) continue;
      append(options_, index.words());
      try {
        if (can_add({&entry})) {
          decisions_.needed_indexes.push_back(redacted(index.value));
          return true;
        }
      } catch (const Stop&) {  // it is gone
      }
      options_ = before;
    }
    return false;
  }

  /// Takes a near version that fits, since the authors' code is likelier to run on that than on the newest.
  void relax_conflict(Entry& entry, const std::string& pin) {
    const bool exists = !pip_.matching(pin, versions_of(releases(entry.asked->name))).empty();
    const char* why = exists ? "it does not go with this torch or the other packages" : "the index does not have it";
    const std::string from = pinned_version(pin);
    const bool follows_torch = has(Strings{"torchvision", "torchaudio"}, entry.asked->name);
    const Strings later =
        from.empty() || follows_torch ? Strings{} : pip_.matching(">" + from, wheel_versions(entry.asked->name));
    for (size_t i = 0; i < later.size(); i = 2 * i + 1) {
      entry.specifier = "==" + later[i];
      if (resolves({&entry}) && resolves(kept_)) return relax(entry, entry.specifier, why);
    }
    relax(entry, "", why);
  }

  const PackagesRequest& request_;
  const Installer& installer_;
  const Pip& pip_;
  Decisions& decisions_;
  Strings only_wheels_;
  Strings options_;
  std::vector<Entry> entries_;
  Entries kept_;
  std::map<std::string, std::vector<Release>> releases_;
  std::map<std::string, Finding> failures_;
  std::string output_;  // of the last call
};

}  // namespace

std::string specifier_of(const Requirement& requirement, const Decisions& decisions) {
  const auto relaxed = decisions.relaxed.find(requirement.shown());
  return relaxed == decisions.relaxed.end() ? requirement.specifier : relaxed->second.specifier;
}

std::string allowed_versions(const Requirement& requirement, const Decisions& decisions) {
  std::string own = specifier_of(requirement, decisions);
  if (own.starts_with("==") || !decisions.limits.contains(requirement.name)) return own;
  return own + (own.empty() ? "" : ",") + decisions.limits.at(requirement.name).specifier;
}

std::map<std::string, Finding> install_packages(const PackagesRequest& request, const Installer& installer,
                                                const Pip& pip, Decisions& decisions) {
  return Relaxation(request, installer, pip, decisions).run();
}

bool can_meet(const PackagesRequest& request, const std::string& limit, const Installer& installer) {
  InstallRequest call{request.fixed, request.limits, request.options, request.only_wheels, true};
  call.requirements.push_back(limit);
  for (const Requirement& each : request.wanted)
    call.requirements.push_back(each.with_specifier(request.keeps_pins ? each.specifier : ""));
  return installer.install(call).ok();
}

}  // namespace cuext
