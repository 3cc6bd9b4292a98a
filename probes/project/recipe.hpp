// What a project's setup.py would build, learnt by running it. Relative paths are relative to the project.
#pragma once

#include <variant>

#include "probes/project/stage.hpp"
#include "probes/support/process.hpp"
#include "probes/toolchain/python.hpp"

namespace cuext {

using FileHashes = std::map<std::string, std::string>;

struct CompileOptions {
  Strings include_dirs;
  Strings flags;
};
CUEXT_JSON(CompileOptions, include_dirs, flags)

struct Extension {
  std::string name;  // "pkg._C"
  std::string file;  // "pkg/_C.cpython-311-x86_64-linux-gnu.so"
  Strings sources;
  CompileOptions cxx;
  CompileOptions nvcc;
  Strings device_link_flags;  // empty unless the device code is relocatable
  Strings library_dirs;
  Strings libraries;
  Strings link_flags;
};
CUEXT_JSON(Extension, name, file, sources, cxx, nvcc, device_link_flags, library_dirs, libraries, link_flags)

struct Recipe {
  std::string name;  // of the distribution, as in a wheel's file name
  std::string stem;  // "name-version"
  std::vector<Extension> extensions;
  FileHashes payload;   // the rest of the wheel, as blobs in the cache
  Strings executables;  // those of `payload` that are
  Strings scripts;      // setup.py and the project's modules that it imported
  Strings read;         // every project file that it opened
  Strings written;      // the files that it generated or changed
};
CUEXT_JSON(Recipe, name, stem, extensions, payload, executables, scripts, read, written)

struct RecipeFailure {
  enum class Kind { kFailed, kTimedOut, kUnsupported };
  Kind kind = Kind::kFailed;
  std::string message;
  std::string place;  // "setup.py:12", if known
  std::string output;
};

struct RecipeRequest {
  Environment env;
  int capability = 0;  // setup.py is told of a GPU like this; 0 leaves torch's own answer
  std::chrono::seconds limit{};
};

/// Runs the staged setup.py, unless nothing that it read last time has changed.
std::variant<Recipe, RecipeFailure> read_recipe(const Stage& stage, const Python& python, const RecipeRequest& request);

}  // namespace cuext
