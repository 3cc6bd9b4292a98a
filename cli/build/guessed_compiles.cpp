#include "cli/build/guessed_compiles.hpp"

#include "cli/compile/job_context.hpp"
#include "cli/pairing/host_flags.hpp"
#include "cli/repair/port_selection.hpp"
#include "probes/platform/files.hpp"
#include "probes/source/header_references.hpp"

namespace cuext {
namespace {

Strings guessed_include_dirs(const Stage& stage, const std::set<std::string>& files) {
  std::set<std::string> wanted;
  for (const fs::path file : files) {
    for (const HeaderReference& reference : header_references(read_file(stage.project / file).value_or(""))) {
      // A bare name in angle brackets is most likely the system's.
      const bool may_be_own = reference.is_quoted || contains(reference.name, "/");
      if (may_be_own && !is_file(stage.project / file.parent_path() / reference.name)) wanted.insert(reference.name);
    }
  }
  std::set<std::string> folders = {"."};
  for (const std::string& file : files) {
    for (size_t at = file.find('/'); at != std::string::npos; at = file.find('/', at + 1)) {
      if (wanted.contains(file.substr(at + 1))) folders.insert(file.substr(0, at));
    }
  }
  return {folders.begin(), folders.end()};
}

}  // namespace

std::vector<CompileJob> guessed_compiles(const Stage& stage, const std::set<std::string>& files,
                                         const BuildContext& context) {
  const Pairing& pairing = context.pairing;
  const Strings environment = environment_folders(context.machine.python);
  Strings folders = guessed_include_dirs(stage, files);
  append(folders, torch_include_folders(context.machine.torch.value()));
  append(folders, context.machine.python.include_dirs);
  append(folders, cuda_include_dirs(context.machine, pairing.toolkit));
  std::vector<CompileJob> jobs;
  for (const fs::path file : files) {
    if (!is_source(file) || is_header(file)) continue;
    const bool cuda = is_cuda_source(file);
    CompileJob& job = jobs.emplace_back();
    job.source = file;
    job.project = stage.project;
    job.compiler = cuda ? pairing.toolkit.nvcc : pairing.compiler.path;
    if (cuda) job.host_compiler = pairing.compiler.path;
    job.flags = (cuda ? host_flags_for_nvcc : host_compile_flags)(context.machine, pairing.toolkit, pairing.compiler);
    job.flags.push_back(fmt::format("-std=c++{}", std::max(17, pairing.limits.oldest_standard)));
    job.include_dirs = folders;
    place_job(job, environment, pairing.toolkit, pairing.compiler);
  }
  return jobs;
}

}  // namespace cuext
