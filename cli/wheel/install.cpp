#include "cli/wheel/install.hpp"

#include "cli/report/report.hpp"
#include "cli/wheel/archive.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

std::optional<fs::path> find_installed(const Tree& tree, const Python& python) {
  for (const FoundReceipt& found : find_receipts(python.install_dirs)) {
    const auto intact = [&](const auto& file) {
      return !tree.is_importable(file.first) || sha256_file(found.root() / file.first) == file.second;
    };
    const FileHashes& files = tree.receipt.files;
    if (found.receipt == tree.receipt && std::all_of(files.begin(), files.end(), intact)) return found.root();
  }
  return std::nullopt;
}

}  // namespace

Strings installer_for(const Python& python) {
  // The project's requirements are not installed: that could replace the torch that it was just built for.
  if (python.has_pip) {
    return {python.executable, "-m",        "pip",
            "install",         "--quiet",   "--disable-pip-version-check",
            "--no-index",      "--no-deps", "--force-reinstall"};
  }
  if (const std::optional<fs::path> uv = find_uv(python)) {
    return {*uv,          "pip",       "install",    "--quiet",    "--python", python.executable,
            "--no-index", "--no-deps", "--no-cache", "--reinstall"};
  }
  throw Stop(error("install-failed", fmt::format("{} has no pip, and there is no uv", python.executable))
                 .with_command({python.executable, "-m", "ensurepip"}));
}

fs::path install(const Tree& tree, const Python& python) {
  if (const std::optional<fs::path> root = find_installed(tree, python)) return *root;
  progress(fmt::format("installing {} for {}", tree.stem, python.executable));
  const TempFolder scratch = make_scratch();
  const std::string tag = tree.binaries.empty() ? kPureTag : python.wheel_tag;
  const fs::path wheel = scratch.path() / fmt::format("{}-{}.whl", tree.stem, tag);
  pack(tree, python, wheel, false);
  Strings argv = installer_for(python);
  argv.push_back(wheel);
  // With PYTHONPATH, pip would take a copy in an --out folder for the one to replace.
  const Environment env = python.has_pip && is_folder(fs::path(python.install_dirs.at(0)) / "pip")
                              ? Environment{{"PYTHONPATH", std::nullopt}}
                              : Environment{};
  const Outcome outcome = run({.argv = argv, .cwd = scratch.path(), .env = env, .must_finish = true});
  if (!outcome.ok()) {
    Strings evidence = first_error(outcome.output);
    evidence.push_back("full log: " + save_log(shell_join(argv) + "\n\n" + outcome.output).string());
    throw Stop(error("install-failed", fmt::format("installing {} failed", tree.stem), evidence));
  }
  if (const std::optional<fs::path> root = find_installed(tree, python)) return *root;
  throw Stop(error("install-failed", fmt::format("{} did not arrive in {}", tree.stem, python.install_dirs.at(0)))
                 .with_fix("Unset the target or prefix in pip's or uv's configuration, or use --out."));
}

}  // namespace cuext
