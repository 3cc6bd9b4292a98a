// Where Python finds a module, and whether it loads.
#pragma once

#include <future>

#include "probes/support/cache.hpp"
#include "probes/support/helper.hpp"
#include "probes/toolchain/python.hpp"

namespace cuext {

struct Resolution {
  fs::path file;     // empty if the import would fail
  fs::path package;  // then the package, or the module in its place, at which the search ended
};
CUEXT_JSON(Resolution, file, package)

struct Lookup {
  std::string name;
  Resolution installed;                  // for a program in a folder that holds nothing of that name
  std::vector<Resolution> from_folders;  // for a program in each of the given folders
  Strings copies;                        // every file of that name on any of those paths
};
CUEXT_JSON(Lookup, name, installed, from_folders, copies)

/// Imports nothing. With no `names`, looks up every binary module on Python's path. Throws std::runtime_error.
std::vector<Lookup> locate_modules(const Python& python, const std::optional<Strings>& names, const Strings& folders);

struct ModuleFile {
  std::string name;
  fs::path root;  // the folder for Python's path
  fs::path file;
};
CUEXT_JSON(ModuleFile, name, root, file)

/// Loads modules after torch, each in a child process of its own.
class Loader {
 public:
  explicit Loader(const Python& python) : python_(python) {}
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Starts `import torch`, which takes seconds, while the modules are still being built.
  void prepare();
  /// The error of each, which is empty if it loads. Call it once.
  Strings load(const std::vector<ModuleFile>& modules);

 private:
  const Python& python_;
  TempFolder scratch_ = make_scratch();
  std::future<HelperReply> reply_;
};

}  // namespace cuext
