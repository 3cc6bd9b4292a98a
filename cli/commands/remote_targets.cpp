#include "cli/commands/remote_targets.hpp"

#include "cli/commands/config/target_settings.hpp"
#include "cli/environment/repository.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/fetched_sources.hpp"
#include "cli/targets/requirements_file.hpp"
#include "probes/platform/files.hpp"
#include "probes/storage/input.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

bool may_be_package(const std::string& word) {
  static const Pattern package(R"(^[A-Za-z0-9][\w.-]*(\[[\w,.-]*\])?\s*([<>=!~]=?[^/]*|@\s*\w[\w+]*://.*)?$)");
  return package.is_in(word) && !is_present(word) && !has(bundled_names(), word) && !word.ends_with(".py") &&
         !is_archive(word.substr(0, word.find('@')));
}

class RemoteTargets {
 public:
  explicit RemoteTargets(const Settings& flags) : flags_(flags) {}

  std::string folder_of(const std::string& word) {
    if (!is_url(word) && !(is_archive(word) && is_file(word)) && !may_be_package(word)) return word;
    std::vector<Requirement> list = {{word, "the command line", fs::current_path()}};
    parse_requirements(list, pip());
    const Requirement& wanted = list.at(0);
    if (Release{"", wanted.url}.is_wheel()) {
      throw BadInput(error("target-not-found", fmt::format("{} is a wheel, which has no sources", wanted.shown()))
                         .with_fix("Install it with pip, or name the project's sdist or repository."));
    }
    return wanted.url.empty() ? package_folder(wanted) : fetch_source(wanted, pip());
  }

  /// Those of the file's requirements that are extensions.
  Strings folders_in(const fs::path& file) {
    RequirementsReader reader(fs::current_path());
    reader.read_file(file);
    parse_requirements(reader.found.wanted, pip());
    for (const IndexOption& each : reader.found.indexes) append(options_, each.words());
    Strings folders;
    Strings others;
    for (const Requirement& each : reader.found.wanted) {
      const bool may_compile = each.url.empty()
                                   ? has(known_packages().extensions_on_index, each.name) ||
                                         !known_packages().sources_named(each.name).empty() || has_only_sdists(each)
                                   : !Release{"", each.url}.is_wheel();
      const fs::path folder = !may_compile       ? fs::path()
                              : each.url.empty() ? source_of(each)
                                                 : fetch_source(each, pip());
      may_compile&& own_extension(folder) ? folders.push_back(folder) : others.push_back(each.shown());
    }
    if (!others.empty()) progress("no extensions, and so left to pip or cuext setup: " + join(others, ", "));
    if (folders.empty())
      throw BadInput(error("no-extension", fmt::format("{} names no extension", file))
                         .with_fix("Give it to pip, or run cuext setup."));
    return folders;
  }

 private:
  const Pip& pip() {
    if (pip_) return *pip_;
    const Python python = probe_python(settings_here({flags_}).python);
    if (!python.problem.empty())
      throw Stop(error("python-missing", fmt::format("can't use {} as Python", python.executable), {python.problem}));
    return pip_.emplace(python);
  }

  bool has_only_sdists(const Requirement& wanted) {
    if (known_packages().is_on_index(wanted.name)) return false;
    const std::vector<Release> releases = pip().releases(wanted.name, options_);
    return !releases.empty() && std::ranges::none_of(releases, &Release::is_wheel);
  }

  /// The index may have a stranger's package under the name of a well-known repository.
  fs::path source_of(const Requirement& wanted) {
    const std::vector<KnownSource> sources = known_packages().sources_named(wanted.name);
    if (sources.empty()) return fetch_source(wanted, pip(), options_);
    Finding finding = error("target-not-found",
                            fmt::format("{} is not a folder, and its authors have not put it on an index", wanted.name))
                          .with_fix(sources.size() > 1 ? "Name the fork that you mean." : "Name its repository.");
    for (const KnownSource& each : sources) finding.evidence.push_back(each.url);
    throw BadInput(finding);
  }

  /// A bare name may be a folder that was mistyped, or that lies elsewhere.
  fs::path package_folder(const Requirement& wanted) {
    if (!wanted.specifier.empty()) return source_of(wanted);
    try {
      return resolve_target(wanted.text).folder;
    } catch (const BadInput& no_folder) {
      if (meant_folder(wanted.text)) throw;
      Finding finding = no_folder.finding;
      try {
        fs::path folder = source_of(wanted);
        if (own_extension(folder)) return folder;
        finding.evidence.push_back("the index's package of that name builds no extension");
      } catch (const BadInput&) {
        throw;
      } catch (const Stop& no_package) {
        finding.evidence.push_back(no_package.finding.summary);
      }
      throw BadInput(finding);
    }
  }

  const Settings& flags_;
  std::optional<Pip> pip_;
  Strings options_;
};

}  // namespace

Strings fetch_targets(const Strings& typed, const Strings& files, const Settings& flags) {
  RemoteTargets remote(flags);
  Strings folders;
  for (const std::string& word : typed) folders.push_back(remote.folder_of(word));
  for (const std::string& file : files) append(folders, remote.folders_in(file));
  return folders;
}

}  // namespace cuext
