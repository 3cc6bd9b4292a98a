#include "cli/launcher/hooks.hpp"

#include "cli/repair/cmake_repairs.hpp"
#include "cli/toolchain/exports.hpp"
#include "cli/toolchain/libraries.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/view.hpp"
#include "probes/storage/cache.hpp"
#include "probes/storage/embedded.hpp"
#include "probes/util/hash.hpp"

namespace cuext {
namespace {

constexpr const char* kSiteMark = "cuext-site";  // cuext_site.py knows its folders by this file

/// The JIT's build must see the variables that `cuext build` would, or the two would not share their objects.
Json undoing(const Environment& exports) {
  Json changes = Json::object();
  for (const char* name : {"CPATH", "LIBRARY_PATH", "NVCC_APPEND_FLAGS", "TORCH_CUDA_ARCH_LIST"}) {
    if (exports.contains(name) && exports.at(name)) changes[name] = {*exports.at(name), env_var(name)};
  }
  return changes;
}

/// uv can't be told to leave out a build requirement. So it gets a constraint that leads to an empty package with the
/// version of the environment's torch, which cuext_isolation.py then puts in that one's place.
void spare_uv_a_torch(Environment& exports, const Torch& torch) {
  const std::string backend(embedded_file("python/cuext_empty_wheel.py"));
  const fs::path root = plain_folder("shims") / "empty-torch";
  const fs::path folder = root / sha256(torch.version + backend).substr(0, 16);
  refresh_file(folder / "backend.py", backend);
  refresh_file(folder / "METADATA", fmt::format("Metadata-Version: 2.1\nName: torch\nVersion: {}\n", torch.version));
  refresh_file(folder / "pyproject.toml",
               "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n");
  refresh_file(folder / "constraints.txt", fmt::format("torch @ file://{}\n", folder));
  Strings files = split(env_var("UV_BUILD_CONSTRAINT"), " ");
  std::erase_if(files, [&](const std::string& file) { return is_within(file, root); });
  files.push_back(folder / "constraints.txt");
  exports["UV_BUILD_CONSTRAINT"] = join(files, " ");
}

}  // namespace

void add_launcher(Environment& exports, const Machine& machine, const Pairing& pairing, const BuildChoices& choices,
                  int jobs, const fs::path& stage) {
  const std::string nvcc = exports.at("CUDACXX").value();
  const std::string cxx = exports.at("CXX").value();
  const Json settings = LaunchSettings{pairing,
                                       nvcc,
                                       machine.python.torch_dir,
                                       environment_folders(machine.python),
                                       Version::parse(machine.python.version),
                                       choices,
                                       jobs,
                                       stage};
  Json hook = {{"scripts", unpack_embedded("python")},
               {"jit_command", Strings{own_executable(), kJitCommand}},
               {"arch_list", exports.at("TORCH_CUDA_ARCH_LIST").value()},
               {"python", machine.python.executable},
               {"conda", env_var("CONDA_PREFIX")},
               {"undo", undoing(exports)}};
  const fs::path folder =
      stage.empty() ? plain_folder("shims") / sha256(to_text({settings, hook, cxx})).substr(0, 16) : stage / "shims";
  hook["jit_command"].push_back(folder / "launch.json");
  refresh_file(folder / "launch.json", to_text(settings));
  // A build folder that CMake configured outlives this cuext.
  const fs::path launcher = write_launcher_script(
      folder / "launch",
      {stage.empty() ? own_executable() : executable_in_view(stage), kLaunchCommand, folder / "launch.json"});
  for (const auto& [role, tool] : {std::pair{"nvcc", nvcc}, {"cxx", cxx}}) {
    hook[role] = write_wrapper_script(folder / role / fs::path(tool).filename(), {launcher, tool});
  }
  refresh_file(folder / "site/hook.json", to_text(hook));
  refresh_file(folder / "site/sitecustomize.py", embedded_file("python/cuext_site.py"));
  refresh_file(folder / "site" / kSiteMark, "");
  forbid_bytecode(folder / "site");

  Strings path = path_list_in("PYTHONPATH");
  std::erase_if(path, [](const fs::path& entry) { return is_file(entry / kSiteMark); });
  path.insert(path.begin(), folder / "site");
  exports["PYTHONPATH"] = join_path_list(path);
  for (const char* name :
       {"CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_CXX_LINKER_LAUNCHER"}) {
    // Under `cuext run`, the user's own launcher stays.
    const fs::path own = env_var(name);
    if (own.empty() || own.filename() == launcher.filename() || !stage.empty()) exports[name] = launcher;
  }
  exports["CUDA_NVCC_EXECUTABLE"] = hook.at("nvcc").get<std::string>();  // for CMake's old FindCUDA
  if (stage.empty() && machine.torch && !machine.torch->is_libtorch) spare_uv_a_torch(exports, *machine.torch);
  if (stage.empty()) offer_fetched_libraries(exports);
  if (choices.repair) exports.merge(cmake_repair_variables(machine));
}

void launch_named_compilers(Environment& exports, const fs::path& stage) {
  const fs::path nvcc = exports.at("CUDA_NVCC_EXECUTABLE").value();
  exports["CXX"] = stage / "shims/cxx" / fs::path(exports.at("CXX").value()).filename();
  exports["CUDACXX"] = nvcc;
  exports["PATH"] = join_path_list({nvcc.parent_path(), exports.at("PATH").value()});
}

}  // namespace cuext
