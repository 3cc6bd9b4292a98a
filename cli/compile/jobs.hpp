// The work of building one module, as values that can be handed to another process.
#pragma once

#include "cli/compile/package_files.hpp"
#include "cli/findings/finding.hpp"
#include "probes/binary/fingerprint.hpp"
#include "probes/platform/file_lock.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

/// Relative paths start from `project`, the staged folder, so that they are the same in every checkout.
struct CompileJob {
  std::string source;
  fs::path project;
  fs::path compiler;        // nvcc for CUDA, else the host compiler
  fs::path host_compiler;   // that nvcc is to run; empty unless `source` is CUDA
  std::string host_family;  // "gcc" or "clang"
  Strings flags;
  Strings include_dirs;
  Strings system_dirs;   // those of `include_dirs` whose headers give no warnings; they are searched after the others
  Strings scanned_dirs;  // those of `include_dirs` that hold the project's headers
  Strings environment_dirs;                    // and those that belong to torch or Python
  fs::path torch_headers;                      // the folder to make narrow headers from; empty for the full ones
  std::map<std::string, std::string> context;  // a hash of each other thing that decides the object, by its name
  bool prunes = false;                         // the libraries' headers, where that can be done
  bool repair = true;
  fs::path launcher;        // ccache or the like
  bool maps_paths = false;  // no absolute path is to reach the object

  bool is_cuda() const { return !host_compiler.empty(); }
};
CUEXT_JSON(CompileJob, source, project, compiler, host_compiler, host_family, flags, include_dirs, system_dirs,
           scanned_dirs, environment_dirs, torch_headers, context, prunes, repair, launcher, maps_paths)

// At which a compiler peaks: nvcc with torch's full headers was seen at 2.8 GB.
constexpr std::uint64_t kMemoryWithCoreHeaders = std::uint64_t{1} << 30;
constexpr std::uint64_t kMemoryWithNarrowHeaders = std::uint64_t{3} << 29;
constexpr std::uint64_t kMemoryWithFullHeaders = std::uint64_t{3} << 30;
constexpr std::uint64_t kMemoryOfLink = std::uint64_t{1} << 28;

/// The cores and memory that the compiles of one build share.
struct Pool {
  Slots slots;
  std::uint64_t memory_per_slot = 1;
};
CUEXT_JSON(Slots, folder, count)
CUEXT_JSON(Pool, slots, memory_per_slot)

/// A standard name that a source uses before any header has declared it.
struct MissingInclude {
  std::string header;
  std::string name;
  std::string file;
  int line = 0;
};
CUEXT_JSON(MissingInclude, header, name, file, line)

struct Compiled {
  std::string object;   // a blob in the cache
  std::string headers;  // "narrow" or "full"; "none" if the source does not use torch
  std::string method;   // in words: "core headers, host compiler"
  Strings fallback;     // why it got the full headers after all
  std::vector<MissingInclude> added_includes;
  std::string cub;       // "versioned" or "exposed" if the object holds CUB's static variables
  std::string warnings;  // what the compiler printed
  double seconds = 0;
  Dependencies dependencies;  // the project's files go by content, and the system's by stamp
  bool retried = false;       // it ran out of memory at first; never set in the cache
};
CUEXT_JSON(Compiled, object, headers, method, fallback, added_includes, cub, warnings, seconds, dependencies, retried)

struct ModuleJob {
  std::string name;
  std::string file;
  fs::path project;
  std::vector<CompileJob> units;
  fs::path nvcc;
  fs::path linker;
  Strings device_link_flags;
  Strings link_flags;
  std::string context;   // a hash of the tools
  Strings generated;     // the files that setup.py wrote
  FileHashes originals;  // what the user's copies of those hold, and the files that setup.py made them from
  Strings missing_dirs;  // the project's include folders that don't exist
  FileHashes repaired;   // what the user's copies hold of the files that were repaired
  bool repair = true;
  Strings toolchain_folders;
  Fingerprint known;  // all of the fingerprint that does not depend on what the compiler reads
};
CUEXT_JSON(Fingerprint, sources, abi, provenance)
CUEXT_JSON(ModuleJob, name, file, project, units, nvcc, linker, device_link_flags, link_flags, context, generated,
           originals, missing_dirs, repaired, repair, toolchain_folders, known)

struct BuiltModule {
  std::string binary;       // a blob in the cache
  std::string fingerprint;  // its text
  std::vector<Compiled> units;
  bool cached = false;
  bool retried = false;                          // the link ran out of memory at first
  std::map<std::string, std::string> reasons{};  // why each source that was compiled had to be
  Strings switches{};                            // the variables that the project's build code read
  FileHashes outside{};                          // what an external build read of the user's outside the repository
  PackageFiles packages{};
  std::optional<Finding> failure{};  // if it did not build and others were to go on; then nothing else is set
};
CUEXT_JSON(BuiltModule, binary, fingerprint, units, cached, retried, packages)

}  // namespace cuext
