#include "probes/toolchain/python.hpp"

#include "probes/support/cache.hpp"
#include "probes/support/embedded.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/helper.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

/// True for the environment that cuext was pip-installed into, if that is one for torch work (a tool's own is not).
bool holds_torch(const fs::path& prefix) {
  const std::vector<fs::path> libraries = list_folder(prefix / "lib");
  return std::any_of(libraries.begin(), libraries.end(),
                     [](const fs::path& folder) { return is_folder(folder / "site-packages" / "torch"); });
}

std::optional<fs::path> find_interpreter(const std::optional<Setting>& named) {
  if (named) return find_program(is_folder(named->value) ? named->value + "/bin/python" : named->value);
  std::vector<fs::path> prefixes = {env_var("VIRTUAL_ENV"), env_var("CONDA_PREFIX")};
  if (const fs::path own = own_executable().parent_path().parent_path(); holds_torch(own)) prefixes.push_back(own);
  std::vector<fs::path> folders;
  for (const fs::path& prefix : prefixes) {
    if (!prefix.empty()) folders.push_back(fs::absolute(prefix / "bin"));
  }
  const std::optional<fs::path> python3 = find_program("python3", folders);
  return python3 ? python3 : find_program("python", folders);
}

}  // namespace

Python probe_python(const std::optional<Setting>& named) {
  Python python;
  const std::optional<fs::path> executable = find_interpreter(named);
  if (!executable) {
    python.executable = named ? named->value : "python3";
    python.problem = "there is no such program";
    return python;
  }
  const HelperReply reply = call_helper({.python = *executable, .script = "cuext_python_facts", .limit = kQueryLimit});
  if (std::optional<Python> facts = read_as<Python>(reply.answer)) return *facts;
  python.executable = *executable;
  python.problem = reply.outcome.ok() ? "it is not a Python interpreter" : reply.outcome.problem();
  return python;
}

std::string torch_identity(const Python& python) {
  Key key;
  key.add("python", Strings{python.executable, python.version}).add("folder", python.torch_dir.string());
  for (const char* file : {"__init__.py", "version.py", "lib", "lib/libtorch_python.so", "lib/libc10.so"}) {
    key.add(file, file_stamp(python.torch_dir / file));
  }
  return key.hex();
}

Torch probe_torch(const Python& python) {
  Key key;
  key.add("script", embedded_file("python/cuext_torch_facts.py")).add("torch", torch_identity(python));
  for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH"}) key.add(name, env_var(name));
  if (std::optional<Torch> known = read_as<Torch>(recall("torch", key.hex()))) return *known;

  const HelperReply reply = call_helper({.python = python.executable, .script = "cuext_torch_facts"});
  if (std::optional<Torch> torch = read_as<Torch>(reply.answer)) {
    remember("torch", key.hex(), *torch);
    return *torch;
  }
  Torch broken;
  broken.problem = reply.outcome.problem();
  return broken;
}

std::vector<fs::path> program_folders(const Python& python) {
  std::vector<fs::path> folders = search_path();
  if (!python.prefix.empty()) folders.insert(folders.begin(), python.prefix / "bin");
  return folders;
}

Strings nvidia_wheel_folders(const Python& python, const std::string& name) {
  Strings folders;
  if (python.torch_dir.empty()) return folders;
  for (const fs::path& package : list_folder(python.torch_dir.parent_path() / "nvidia")) {
    if (is_folder(package / name)) folders.push_back(package / name);
  }
  return folders;
}

}  // namespace cuext
