#include "cli/environment/virtual_environment.hpp"

#include "cli/findings/finding.hpp"
#include "cli/findings/progress.hpp"
#include "cli/targets/git.hpp"
#include "cli/toolchain/download.hpp"
#include "probes/machine/packages.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/input.hpp"

namespace cuext {
namespace {

constexpr Version kOldestPython{3, 7};  // of cuext's scripts
/// Most packages of any age have wheels for the first.
const Strings kPythonsByPreference = {"3.11", "3.10", "3.12", "3.13"};

/// Beside the environment, since conda wants an empty folder.
fs::path unfinished_mark(const fs::path& prefix) { return prefix.string() + ".cuext-unfinished"; }

Python python_at(const fs::path& program) { return probe_python(Setting{program, {}}); }

/// conda's base holds conda itself, and is active without anyone's choice.
bool is_own_environment(const Python& python) {
  return is_file(python.prefix / "pyvenv.cfg") ||
         (is_folder(python.prefix / "conda-meta") && !is_folder(python.prefix / "condabin"));
}

bool can_build_with(const Python& python) {
  const auto has_torch = [&](const PublishedTorch& row) { return row.python.holds(Version::parse(python.version)); };
  const std::vector<PublishedTorch>& builds = packages_preset().torch;
  return python.problem.empty() && any_holds(python.include_dirs, "Python.h") &&
         std::any_of(builds.begin(), builds.end(), has_torch);
}

std::optional<Python> installed_python(const std::string& version) {
  for (const fs::path& folder : search_path()) {
    const fs::path program = program_in(folder, "python" + version);
    if (!is_program(program)) continue;
    if (const Python python = python_at(program); can_build_with(python)) return python;
  }
  return std::nullopt;
}

Finding unusable_python(const Python& python) {
  return error("python-missing", fmt::format("can't use {} as Python", python.executable), {python.problem});
}

}  // namespace

ChosenEnvironment find_environment(EnvironmentRequest& request) {
  const fs::path prefix = request.root / ".venv";
  const bool is_unfinished = is_file(unfinished_mark(prefix));
  // A cuext.toml may name the .venv that is yet to be made.
  if (request.python &&
      is_within(
          real_path(fs::absolute(request.python->value).parent_path()) / fs::path(request.python->value).filename(),
          prefix) &&
      (is_unfinished || !is_present(prefix)))
    request.python.reset();
  const Python found = probe_python(request.python);
  const bool is_asked_for = request.python || !env_var("VIRTUAL_ENV").empty() || !env_var("CONDA_PREFIX").empty();
  if (!found.problem.empty()) throw Stop(unusable_python(found));
  // Container images put their environment on PATH, and set no variable.
  const bool is_prepared = !found.torch_dir.empty() && !is_present(prefix);
  if ((is_asked_for || is_prepared) && is_own_environment(found)) {
    const std::optional<fs::path> usual = find_program("python");
    return {found.prefix, found, false, usual && same_file(usual->parent_path(), bin_folder(found.prefix))};
  }
  if (!ask_git(request.root, {"ls-files", "--", ".venv", unfinished_mark(".venv")}).empty()) {
    throw Stop(error("python-missing", fmt::format("{} is part of the repository, so cuext does not start it", prefix))
                   .with_fix("Make an environment elsewhere, and activate it or name it with --python."));
  }
  if (is_unfinished || !is_present(prefix) || (is_folder(prefix) && list_folder(prefix).empty()))
    return {prefix, found, true};
  const Python own = python_at(prefix);
  if (!own.problem.empty() || !same_file(own.prefix, prefix)) {
    throw Stop(error("python-missing", fmt::format("{} is no environment that works", prefix), {own.problem})
                   .with_fix("Remove or rename it, or name another environment with --python."));
  }
  return {prefix, own};
}

void choose_python(ChosenEnvironment& chosen, const EnvironmentRequest& request, const std::string& version,
                   bool is_exact) {
  const auto has_version = [&] { return Version::parse(chosen.python.version).release() == version; };
  if (is_exact && !version.empty() && Version::parse(version) < kOldestPython) {
    throw Stop(error("python-missing", fmt::format("the authors' Python is {}, and cuext needs 3.7 or later", version))
                   .with_fix("Leave out --as-pinned."));
  }
  is_exact = is_exact && !version.empty();
  if (!chosen.is_new || request.python) {
    if (is_exact && !has_version()) {
      throw Stop(
          error("python-missing", fmt::format("Python {} is needed, and {} is {}", version, chosen.python.executable,
                                              chosen.python.version))
              .with_fix("Name or activate an environment with that Python. With none, and no .venv, cuext makes one."));
    }
  } else if (is_exact || chosen.python.torch_dir.empty()) {
    // Wheels of today's packages have left the Pythons before 3.10.
    const bool suits = is_exact || Version::parse(version) >= Version{3, 10};
    Strings versions = suits ? Strings{version} : Strings{};
    if (!is_exact && can_build_with(chosen.python) &&
        has(kPythonsByPreference, Version::parse(chosen.python.version).release()))
      versions.push_back(Version::parse(chosen.python.version).release());
    if (!is_exact) append(versions, kPythonsByPreference);
    for (const std::string& each : versions) {
      const bool is_at_hand = Version::parse(chosen.python.version).release() == each && can_build_with(chosen.python);
      if (const std::optional<Python> python = is_at_hand ? chosen.python : installed_python(each)) {
        chosen.python = *python;
        return;
      }
    }
    if (is_exact || !can_build_with(chosen.python)) chosen.to_fetch = is_exact ? version : kPythonsByPreference[0];
    return;
  }
  chosen.shares_system =
      chosen.is_new && !is_exact && !chosen.python.torch_dir.empty() && !is_own_environment(chosen.python);
}

Python make_environment(const ChosenEnvironment& chosen) {
  const fs::path& prefix = chosen.prefix;
  progress(fmt::format("making {}", prefix));
  if (is_file(unfinished_mark(prefix))) fs::remove_all(prefix);
  write_file(unfinished_mark(prefix), "");
  Machine machine;
  machine.python = chosen.python;
  const Downloader downloader(machine, prefix.parent_path());
  const std::optional<fs::path> uv = find_uv(chosen.python);
  const std::string what = "Python " + (chosen.to_fetch.empty() ? chosen.python.version : chosen.to_fetch);
  if (!chosen.to_fetch.empty() && (find_conda() || !uv)) {
    downloader.from_conda_forge(prefix, {"python=" + chosen.to_fetch, "pip"}, what);
  } else {
    // Some distributions' Pythons have no ensurepip, and uv needs none.
    const bool has_venv =
        chosen.to_fetch.empty() &&
        run({.argv = {chosen.python.executable, "-m", "ensurepip", "--version"}, .cwd = chosen.python.prefix}).ok();
    Strings argv = uv && !has_venv
                       ? Strings{*uv,
                                 "venv",
                                 "--quiet",
                                 "--no-project",
                                 "--seed",
                                 "--python",
                                 chosen.to_fetch.empty() ? chosen.python.executable.string() : chosen.to_fetch}
                       : Strings{chosen.python.executable, "-m", "venv"};
    if (!chosen.to_fetch.empty()) argv.emplace_back("--managed-python");
    if (chosen.shares_system) argv.emplace_back("--system-site-packages");
    argv.push_back(prefix);
    downloader.run_installer(argv, {}, what);
  }
  write_file(prefix / ".gitignore", "*\n");
  Python python = python_at(prefix);
  if (!python.problem.empty()) throw Stop(unusable_python(python));
  fs::remove(unfinished_mark(prefix));
  return python;
}

}  // namespace cuext
