// What a project's setup.py or JIT scripts would build, learnt by running them. Relative paths are relative to the
// project.
#pragma once

#include <variant>

#include "probes/machine/python.hpp"
#include "probes/platform/process.hpp"
#include "probes/project/build_arguments.hpp"
#include "probes/project/stage.hpp"
#include "probes/storage/dependencies.hpp"

namespace cuext {

struct CompileOptions {
  Strings include_dirs;
  Strings flags;          // as they were issued
  Strings declared{};     // those that are not Python's or torch's
  Strings system_dirs{};  // those of `include_dirs` that -isystem names
};
CUEXT_JSON(CompileOptions, include_dirs, flags, declared, system_dirs)

struct Extension {
  std::string name;      // "pkg._C"
  std::string file;      // "pkg/_C.cpython-311-x86_64-linux-gnu.so"
  std::string in_place;  // where `setup.py build_ext --inplace` puts it, from the project
  Strings sources;       // none if the project compiles by its own means; then only the name is known
  Strings c_sources;     // those that are compiled as C
  CompileOptions c;
  CompileOptions cxx;
  CompileOptions nvcc;
  Strings device_link_flags;  // empty unless the device code is relocatable
  Strings link_flags;         // all but the objects, in order
  Strings declared_link_flags;
  std::string arch_list;     // what the script put into TORCH_CUDA_ARCH_LIST, if it did
  bool is_jit = false;       // declared by load()
  bool is_plain = false;     // compiled without torch's headers
  bool is_optional = false;  // the project does without it if it does not build

  const CompileOptions& options_for(const std::string& source) const {
    return is_cuda_source(source) ? nvcc : has(c_sources, source) ? c : cxx;
  }
};
CUEXT_JSON(Extension, name, file, in_place, sources, c_sources, c, cxx, nvcc, device_link_flags, link_flags,
           declared_link_flags, arch_list, is_jit, is_plain, is_optional)

/// A library that setup.py expects its user to have built.
struct CMakeLibrary {
  std::string source;  // the folder of its CMakeLists.txt
  std::string build;
  std::string wanted;  // the file or folder that setup.py looks for
};
CUEXT_JSON(CMakeLibrary, source, build, wanted)

struct Recipe {
  std::string name;  // of the distribution, as in a wheel's file name
  std::string stem;  // "name-version"
  std::string tag;   // for Python and its ABI, as "cp310-abi3"; empty for this Python's own
  std::vector<Extension> extensions;
  std::vector<CMakeLibrary> libraries;
  bool catches_errors = false;  // setup.py would go on if a compile failed
  Strings lacking;              // build requirements that it has run without
  Strings helpers;              // modules that it imports, and that only a search of the repository has found
  Strings renewed;              // files for and from Cython that were too old for this Python or NumPy
  Strings opt_ins;              // if it declares no extension: the arguments and variables that might make it
  FileHashes payload;           // the rest of the wheel, as blobs in the cache
  Strings executables;          // those of `payload` that are
  Strings scripts;              // setup.py and the project's modules that it imported
  Strings read;                 // every project file that it opened
  Strings settings;             // those of them that its own code opened, and not setuptools
  Strings switches;             // the variables that its own code read
  Strings written;              // the files that it generated or changed
};
CUEXT_JSON(Recipe, name, stem, tag, extensions, libraries, catches_errors, lacking, helpers, renewed, opt_ins, payload,
           executables, scripts, read, settings, switches, written)

struct RecipeFailure {
  enum class Kind { kFailed, kTimedOut, kUnsupported };
  Kind kind = Kind::kFailed;
  std::string message;
  std::string place;  // "setup.py:12", if known
  std::string output;
  Strings missing;  // the build requirements whose lack explains it
};

struct RecipeRequest {
  Environment env;
  int capability = 0;  // setup.py is told of a GPU like this; 0 leaves torch's own answer
  std::chrono::seconds limit{};
  std::function<void()> on_run{};  // called if the cache has no answer
  std::string gpus{};              // what torch would tell it of the real ones
  Strings jit_scripts{};           // to run instead of setup.py
  std::string script = "setup.py";
  bool uses_backend = false;  // that of its pyproject.toml runs instead of setup.py
  BuildArguments arguments{};
  bool repairs = true;
  bool may_fetch = false;                 // build requirements
  Strings package_folders{};              // with build requirements; they come before the environment's
  std::vector<CMakeLibrary> libraries{};  // that the project's own build starts with
};

/// Runs the staged setup.py, unless all that it depended on last time is as it was.
std::variant<Recipe, RecipeFailure> read_recipe(const Stage& stage, const Python& python, const RecipeRequest& request);

/// Lets setup.py build in the stage by its own means, with no time limit. The modules are then among the payload.
std::variant<Recipe, RecipeFailure> run_own_build(const Stage& stage, const Python& python,
                                                  const RecipeRequest& request, const std::function<void()>& on_wait);

}  // namespace cuext
