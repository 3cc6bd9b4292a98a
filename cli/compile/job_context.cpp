#include "cli/compile/job_context.hpp"

#include "probes/platform/files.hpp"
#include "probes/util/hash.hpp"

namespace cuext {

std::string identity_with_driver(const HostCompiler& compiler) {
  return compiler.identity + " " + file_stamp(compiler.path);
}

Strings environment_folders(const Python& python) {
  Strings folders = {python.torch_dir, python.torch_dir.parent_path() / "nvidia"};
  append(folders, python.include_dirs);
  if (is_file(python.prefix / "pyvenv.cfg")) folders.push_back(python.prefix / "include");
  return folders;
}

void place_job(CompileJob& job, const Strings& environment, const Toolkit& toolkit, const HostCompiler& compiler) {
  for (const std::string& folder : job.include_dirs) {
    const auto holds = [&](const fs::path& outer) { return is_within(folder, outer); };
    // Where an environment is reached through a link, setuptools and Python may spell its folders differently.
    const auto really_holds = [&](const fs::path& outer) {
      return holds(outer) || (folder.starts_with('/') && is_within(real_path(folder), real_path(outer)));
    };
    if (holds(toolkit.include_dir)) continue;
    if (std::any_of(environment.begin(), environment.end(), really_holds)) {
      job.environment_dirs.push_back(folder);
    } else if (!holds(toolkit.root)) {
      job.scanned_dirs.push_back(folder);
    }
  }
  job.host_family = compiler.family;
  job.context["nvcc"] = toolkit.identity;
  job.context["the host compiler"] = identity_with_driver(compiler);
  job.context["CPATH or another of the compiler's variables"] = sha256(join(compiler_search_variables(), "\n"));
}

}  // namespace cuext
