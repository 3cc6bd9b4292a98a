#include "cli/environment/last_setup.hpp"

#include "cli/environment/base_environment.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/checkout.hpp"
#include "probes/project/gitmodules.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/dependencies.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

const Strings kCodeAndLists = {".c",   ".cc", ".cpp", ".cxx", ".cu",   ".cuh",  ".h",   ".hpp",  ".inl",
                               ".pyx", ".md", ".rst", ".sh",  ".toml", ".lock", ".yml", ".yaml", ".cmake"};

}  // namespace

Strings LastSetup::own_files() const {
  Strings files = python_files(root_);
  append(files, project_files(root_, kCodeAndLists));
  for (const fs::path& entry : list_folder(root_)) {
    if (entry.extension() == ".txt" || entry.filename() == ".gitmodules") files.push_back(entry);
  }
  return files;
}

std::string LastSetup::key(const Python& python) const {
  Key key;
  key.add("arguments", arguments_)
      .add("python", python.executable.string())
      .add("path", python.path)
      .add("root", root_.string());
  key.add("files", own_files()).add("driver", to_text(probe_driver()));
  for (const EmptySubmodule& each : empty_submodules(root_)) key.add("empty", each.folder.string());
  // Unlike its folder's time, the names in an environment don't change when Python stores bytecode.
  for (const std::string& folder : python.install_dirs) key.add("installed", listing_hash(folder));
  for (const char* name : {"TORCH_CUDA_ARCH_LIST", "CUDA_HOME", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS",
                           "NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "LD_LIBRARY_PATH"})
    key.add(name, env_var(name));
  return key.hex();
}

Json LastSetup::recall(const Python& python) const { return recall_if_unchanged("setup", key(python)); }

void LastSetup::remember(const Json& result, const SetupPlan& plan, const Provisioned& done,
                         const Strings& binaries) const {
  const Python python = probe_python(Setting{plan.environment.python.executable, {}});
  Strings files = own_files();
  append(files, plan.repository->declarations.files);
  append(files, binaries);
  files.push_back(python.prefix / kUnfinishedMark);
  for (const SourcePackage& each : done.sources) {
    if (each.target && is_within(each.folder, root_)) append(files, project_files(each.folder, kCodeAndLists));
    if (each.target) files.push_back(each.folder / "CMakeLists.txt");
  }
  for (const auto& entry : installed_distributions(python)) files.push_back(entry.second.record / "RECORD");
  remember_while_unchanged("setup", key(python), result, files);
}

}  // namespace cuext
