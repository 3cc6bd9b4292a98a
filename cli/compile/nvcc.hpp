// The flags that cuext gives nvcc, besides those that gcc spells alike and the archs.
#pragma once

#include "probes/machine/arch.hpp"
#include "probes/machine/toolkits.hpp"

namespace cuext::nvcc {

Strings host_compiler(const fs::path& compiler);
/// Hands `flag` to the host compiler.
std::string for_host(const std::string& flag);
/// If `flags[i]` hands flags to the host compiler: those. `i` moves on to a value that stands apart.
std::optional<Strings> handed_to_host(const Strings& flags, size_t& i);
/// For a source that does not end in .cu.
Strings as_cuda();
/// The include guard of the header that nvcc puts before every source.
constexpr const char* kSkipRuntimeHeader = "-D__CUDA_RUNTIME_H__";
/// `include_dirs` after those that NVCC_PREPEND_FLAGS names, which nvcc searches first.
Strings with_prepended_folders(const Strings& include_dirs);
Strings link_device_code_to(const fs::path& object);

constexpr const char* kRelocatable = "-rdc=true";
/// For sources whose machine code is to be made when they are linked.
Strings lto_gencode_flags(const Archs& archs);

/// The flag that spreads one file's kernels over cores, if the toolkit has it and `flags` leave that choice open.
Strings split_compile_flags(const Strings& flags, const Toolkit& toolkit);
/// Ties GPU code to its source lines, and keeps its assertions.
void add_line_info(Strings& flags);
/// nvcc preprocesses for only one.
void keep_newest_arch(Strings& argv);
/// nvcc lets a shell expand $ and ` in a macro's value, and splits it at commas.
bool would_mangle(const std::string& flag);

/// Has nvcc print its steps instead of running them. Their files are to lie in `folder`.
Strings list_steps(const fs::path& folder);
/// Keeps cicc from warning of each host function that has lost its body. The host's pass still warns of the project's.
std::string allowing_missing_bodies(const std::string& step);

constexpr const char* kTemporariesBesideObject = "--objdir-as-tempdir";
/// Which options an nvcc has against a process id or a path in the names that it makes.
struct NamingOptions {
  bool seed;
  bool path;
};
NamingOptions naming_options(const fs::path& nvcc);
/// For an nvcc that runs its own steps: those of the options that it has, for the source with that `id`.
Strings naming_flags(const fs::path& nvcc, const std::string& source, const std::string& id);

}  // namespace cuext::nvcc
