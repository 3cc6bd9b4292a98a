#include "cli/environment/sources.hpp"

#include "cli/environment/relaxation.hpp"
#include "cli/environment/repository.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "cli/targets/fetched_sources.hpp"
#include "cli/targets/git.hpp"
#include "probes/installed/copies.hpp"
#include "probes/installed/receipt.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/temporary.hpp"
#include "probes/project/pyproject.hpp"
#include "probes/util/pattern.hpp"
#include "probes/util/url_path.hpp"

namespace cuext {
namespace {

bool names_wheel(const Requirement& requirement) { return Release{"", requirement.url}.is_wheel(); }

/// As pip does, the environment holds the sources of an editable install from a URL.
fs::path editable_copy(const fs::path& folder, const std::string& name, const Python& python) {
  fs::path copy = python.prefix / "src" / name;
  if (is_folder(copy)) return copy;
  fs::create_directories(copy.parent_path());
  const TempFolder work(copy.parent_path());
  fs::copy(folder, work.path() / "copy", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  fs::rename(work.path() / "copy", copy);
  return copy;
}

/// Has `pip freeze` name the repository, and not cuext's copy of it.
void record_origin(const Distribution& installed, const std::string& origin) {
  const std::optional<GitUrl> git = origin.starts_with("git+") ? GitUrl::of(origin) : std::nullopt;
  if (!git) return;
  Json direct = {{"url", git->url}, {"vcs_info", {{"vcs", "git"}, {"commit_id", git->revision}}}};
  if (!git->subdirectory.empty()) direct["subdirectory"] = git->subdirectory;
  write_json(installed.record / "direct_url.json", direct);
}

/// A path, or a URL as every installer would record it.
std::string plain_place(const std::string& place) {
  if (!is_url(place)) return place;
  const std::string url = unquote_url(UrlParts::of(place).public_url());
  return after(url, "file://").value_or(url);
}

fs::path installed_folder(const SourcePackage& package, const fs::path& prefix) {
  const bool is_copied = package.asked.editable && is_url(package.asked.url) && !package.target;
  return is_copied ? prefix / "src" / likely_name(package.asked) : package.folder;
}

}  // namespace

void pass_setup_args(const Requirement& asked, Target& target) {
  if (target.jit_scripts.empty() && !uses_backend(target.folder)) target.arguments.setup_args = asked.setup_args;
}

void fetch_package(SourcePackage& package, const Pip& pip, const Strings& options, Decisions& decisions) {
  const Requirement& asked = package.asked;
  package.state = SourcePackage::State::kToInstall;
  if (names_wheel(asked)) {
    package.folder = asked.url;
    return;
  }
  try {
    Requirement allowed = asked;
    allowed.specifier = allowed_versions(asked, decisions);
    const bool may_move = asked.url.empty() || is_url(asked.url);
    const bool is_known = may_move && decisions.folders.contains(asked.shown());
    package.folder = is_known && is_folder(decisions.folders.at(asked.shown()))
                         ? fs::path(decisions.folders.at(asked.shown()))
                         : fetch_source(allowed, pip, options);
    if (may_move) decisions.folders[asked.shown()] = package.folder;
  } catch (const Stop& stop) {
    package.state = SourcePackage::State::kFailed;
    package.failure = stop.finding;
    return;
  }
  package.target = own_extension(package.folder);
  if (!package.target) return;
  pass_setup_args(asked, *package.target);
  package.state = SourcePackage::State::kToBuild;
}

std::string fetch_earlier_release(SourcePackage& package, const Pip& pip, Decisions& decisions) {
  const std::optional<GitUrl> git = is_url(package.asked.url) ? GitUrl::of(package.asked.url) : std::nullopt;
  if (!git || !git->revision.empty()) return "";
  const Strings tags =
      split(ask_git(package.folder, {"tag", "--merged=HEAD", "--no-contains=HEAD", "--sort=-version:refname"}), "\n");
  const auto tag =
      std::ranges::find_if(tags, [](const std::string& each) { return Pattern(R"(^v?\d+(\.\d+)+$)").is_in(each); });
  if (tag == tags.end()) return "";
  Requirement earlier = package.asked;
  earlier.url = fmt::format("git+{}@{}{}", git->url, *tag,
                            git->subdirectory.empty() ? "" : "#subdirectory=" + as_url(git->subdirectory));
  try {
    decisions.folders[package.asked.shown()] = fetch_source(earlier, pip, {});
  } catch (const Stop&) {  // the first failure says more
    return "";
  }
  package = {package.asked};
  return *tag;
}

const Distribution* distribution_of(const SourcePackage& package, const Distributions& installed) {
  const std::string origin = origin_of(package.folder);
  for (const auto& [name, each] : installed) {
    const std::optional<Receipt> receipt = read_as<Receipt>(read_json(each.record / kReceiptName));
    const std::string source = receipt ? receipt->source : source_in(each.record);
    if (source.empty()) continue;
    const fs::path prefix = each.record.parent_path().parent_path().parent_path().parent_path();
    if (source == origin || plain_place(source) == plain_place(installed_folder(package, prefix))) return &each;
  }
  return nullptr;
}

void install_package(SourcePackage& package, const Installer& installer, const Python& python, const Strings& options) {
  package.state = SourcePackage::State::kInstalled;
  if (distribution_of(package, installed_distributions(python)) != nullptr) return;
  progress("installing " + package.asked.shown());
  const bool is_editable = package.asked.editable && is_folder(package.folder);
  const fs::path folder = is_editable && is_url(package.asked.url)
                              ? editable_copy(package.folder, likely_name(package.asked), python)
                              : package.folder;
  InstallRequest request{.requirements = {(is_editable ? "-e " : "") +
                                          (is_url(folder) ? folder.string() : "file://" + as_url(folder.string()))},
                         .options = options,
                         .no_dependencies = true,
                         .reinstall = true};
  Outcome outcome = installer.install(request);
  bool is_installed = outcome.ok();
  // An old setup.py wants what setuptools has dropped since, or imports what it does not declare.
  request.build_constraints = {"setuptools<70"};
  if (!is_installed && !names_wheel(package.asked)) is_installed = installer.install(request).ok();
  request.build_constraints.clear();
  request.no_isolation = true;
  if (!is_installed && contains(outcome.output, "No module named")) {
    const bool has_tools = installer.install({.requirements = {"setuptools", "wheel"}, .options = options}).ok();
    if (has_tools) outcome = installer.install(request);
    is_installed = outcome.ok();
  }
  if (!is_installed) {
    package.state = SourcePackage::State::kFailed;
    package.failure = install_failure(
        fmt::format("{} ({}) can't be installed", package.asked.shown(), package.asked.place), outcome.output);
    return;
  }
  const Distributions installed = installed_distributions(python);
  if (const Distribution* added = is_editable ? nullptr : distribution_of(package, installed))
    record_origin(*added, origin_of(package.folder));
}

std::vector<Requirement> dependencies_of(const SourcePackage& package, const Distributions& installed, const Pip& pip) {
  const Distribution* distribution = distribution_of(package, installed);
  std::vector<Requirement> needed = distribution != nullptr ? distribution->requirements() : std::vector<Requirement>{};
  for (Requirement& each : needed)
    each.source = Requirement::Source::kInstructions;  // the user can't correct a mistake
  parse_requirements(needed, pip, {.extras = package.asked.extras});
  for (Requirement& each : needed) each.source = Requirement::Source::kDeclared;
  return needed;
}

std::optional<Finding> check_dependencies(const fs::path& folder, const Python& python) {
  const Distributions installed = installed_distributions(python);
  const SourcePackage package{{folder}, SourcePackage::State::kInstalled, folder};
  const Distribution* distribution = distribution_of(package, installed);
  if (distribution == nullptr || distribution->requirements().empty()) return std::nullopt;
  Strings lacking;
  for (const Requirement& each : dependencies_of(package, installed, Pip(python))) {
    if (!installed.contains(each.name)) lacking.push_back(each.shown());
  }
  if (lacking.empty()) return std::nullopt;
  Strings command = {python.executable, "-m", "pip", "install"};
  if (installed.contains("torch")) command.push_back("torch==" + installed.at("torch").version);  // so that it stays
  append(command, lacking);
  return warning("dependencies-missing",
                 fmt::format("{} needs {}, which this environment lacks", distribution->name, join(lacking, ", ")))
      .with_command(command);
}

std::string exact_source(const SourcePackage& package, const fs::path& root) {
  std::string text = origin_of(package.folder);
  if (text.empty() && is_url(package.folder)) text = UrlParts::of(package.folder).public_url();
  if (text.empty()) text = "./" + package.folder.lexically_relative(root).string();
  return package.asked.editable ? "-e " + shell_join({text}) : text;
}

}  // namespace cuext
