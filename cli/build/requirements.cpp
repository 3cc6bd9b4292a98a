#include "cli/build/requirements.hpp"

#include "cli/build/project.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/credentials.hpp"
#include "probes/machine/fetched.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/process.hpp"
#include "probes/platform/shell.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

fs::path folder_for(const Strings& requirements, const Python& python) {
  const std::string key = Key().add("python", python.wheel_tag).add("requirements", requirements).hex();
  return toolchain_root() / "build-requirements" / key.substr(0, 16);
}

std::string known_folders_key(const Project& project, const Python& python) {
  return Key().add("project", project.target.source).add("python", python.executable.string()).hex();
}

/// `text` with stars for the password or token in any requirement's URL.
std::string without_secrets(std::string text, const Strings& requirements) {
  for (const std::string& line : requirements) {
    if (const size_t url = line.find("://"); url != std::string::npos)
      text = redacted(text, line.substr(url, line.find(' ', url) - url));
  }
  return text;
}

/// Returns the installer's output if it fails.
std::optional<std::string> fetch_requirements(const Strings& requirements, const fs::path& folder,
                                              const Python& python) {
  const std::unique_ptr<FileLock> lock = FileLock::take(cache_folder("locks") / sha256(folder.string()));
  if (is_folder(folder)) return std::nullopt;
  const std::optional<fs::path> uv = python.has_pip ? std::nullopt : find_uv(python);
  Strings argv = uv ? Strings{*uv, "pip", "install", "--python", python.executable}
                    : Strings{python.executable, "-m", "pip", "install", "--no-user", "--disable-pip-version-check"};
  const fs::path partial = folder.string() + ".partial";
  fs::remove_all(partial);
  append(argv, {"--quiet", "--target", partial, "--"});
  append(argv, requirements);
  const std::string shown = without_secrets(join(requirements, ", "), requirements);
  progress(printable(fmt::format("fetching {} for the build alone", shown)));
  fs::create_directories(folder.parent_path());
  const Outcome outcome = run({.argv = argv, .cwd = folder.parent_path()});
  if (!outcome.ok()) return without_secrets(outcome.output, requirements);

  // What they depend on must not hide the torch or the NumPy that the module is built for.
  const Pattern runtime(R"(^(torch|functorch|torchgen|triton|nvidia\w*|numpy)([.-].*)?$)");
  for (const fs::path& entry : list_folder(partial)) {
    const std::string name = entry.filename();
    const bool is_lacking = name.starts_with("numpy") && !any_holds(python.path, "numpy/__init__.py");
    if (runtime.is_in(name) && !is_lacking) fs::remove_all(entry);
  }
  fs::create_directories(partial);
  fs::rename(partial, folder);
  return std::nullopt;
}

}  // namespace

Finding missing_requirements(const Project& project, const Strings& requirements, const Python& python) {
  Strings shown;
  for (const std::string& line : requirements) shown.push_back(without_secrets(line, {line}));
  Strings command = {python.executable, "-m", "pip", "install"};
  append(command, shown);
  return error("build-requirement-missing", fmt::format("the build of {} needs {}, which this environment lacks",
                                                        project.target.folder, join(shown, ", ")))
      .with_command(command);
}

std::variant<Recipe, RecipeFailure> with_requirements(Project& project, const Python& python,
                                                      const std::function<std::variant<Recipe, RecipeFailure>()>& run) {
  Strings& folders = project.request.package_folders;
  const std::string key = known_folders_key(project, python);
  if (folders.empty()) folders = read_as<Strings>(recall("requirements", key)).value_or(Strings{});
  std::erase_if(folders, [](const fs::path& folder) { return !is_folder(folder); });
  while (true) {
    std::variant<Recipe, RecipeFailure> result = run();
    const RecipeFailure* failure = std::get_if<RecipeFailure>(&result);
    const Strings wanted = failure != nullptr ? failure->missing : std::get<Recipe>(result).lacking;
    const fs::path folder = folder_for(wanted, python);
    if (wanted.empty() || has(folders, folder.string())) return result;

    const std::optional<std::string> problem =
        project.request.may_fetch ? fetch_requirements(wanted, folder, python) : std::nullopt;
    if (!is_folder(folder)) {
      if (failure == nullptr) return result;
      Finding finding = missing_requirements(project, wanted, python);
      if (!failure->place.empty())
        finding.evidence.push_back(fmt::format("at {}: {}", project.target.folder / failure->place, failure->message));
      if (!problem) throw Stop(finding);
      append(finding.evidence, last_lines(*problem, 3));
      finding.evidence.push_back(full_log(*problem));
      throw Stop(finding.with_fix("Fetching failed. Check the network and pip's index, or install it by other means."));
    }
    folders.push_back(folder);
    remember("requirements", key, folders);
  }
}

}  // namespace cuext
