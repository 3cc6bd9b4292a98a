// The work of building one module, as values that can be handed to another process.
#pragma once

#include "cli/report/finding.hpp"
#include "probes/binary/fingerprint.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

/// Relative paths start from `project`, the staged folder, so that they are the same in every checkout.
struct CompileJob {
  std::string source;
  fs::path project;
  fs::path compiler;       // nvcc for CUDA, else the host compiler
  fs::path host_compiler;  // that nvcc is to run; empty unless `source` is CUDA
  Strings flags;
  Strings include_dirs;
  Strings scanned_dirs;    // those of `include_dirs` that hold the project's headers
  fs::path torch_headers;  // the folder to make narrow headers from; empty for the full ones
  std::string context;     // a hash of all else that decides the object: tools, variables, which headers exist
};
CUEXT_JSON(CompileJob, source, project, compiler, host_compiler, flags, include_dirs, scanned_dirs, torch_headers,
           context)

struct Compiled {
  std::string object;   // a blob in the cache
  std::string headers;  // "narrow" or "full"; "none" if the source does not use torch
  Strings fallback;     // the error that narrow headers gave, if they did
  FileHashes project_files;
  std::map<std::string, std::string> system_files;  // a stamp of each
};
CUEXT_JSON(Compiled, object, headers, fallback, project_files, system_files)

struct ModuleJob {
  std::string name;
  std::string file;
  fs::path project;
  std::vector<CompileJob> units;
  fs::path nvcc;
  fs::path linker;
  Strings device_link_flags;
  Strings link_flags;
  std::string context;   // a hash of the tools and of the libraries that are linked
  Strings generated;     // the files that setup.py wrote
  FileHashes originals;  // what the user's copies of those hold, and the files that setup.py made them from
  Fingerprint known;     // all of the fingerprint that does not depend on what the compiler reads
};
CUEXT_JSON(Fingerprint, sources, abi, provenance)
CUEXT_JSON(ModuleJob, name, file, project, units, nvcc, linker, device_link_flags, link_flags, context, generated,
           originals, known)

struct BuiltModule {
  std::string binary;       // a blob in the cache
  std::string fingerprint;  // its text
  std::vector<Compiled> units;
  bool cached = false;
};
CUEXT_JSON(BuiltModule, binary, fingerprint, units, cached)

}  // namespace cuext
