// The flags that cuext gives gcc and clang. nvcc spells those of the preprocessor alike.
#pragma once

#include "probes/machine/compilers.hpp"

namespace cuext::gcc {

std::string define(const std::string& macro);
std::string include_folder(const std::string& folder);
Strings system_include_folder(const std::string& folder);
/// For a folder that is searched after all others, the system's too.
constexpr const char* kLastIncludeFolder = "-idirafter";
/// Has the C++ driver compile C.
Strings as_c();
Strings as_cxx();
Strings forced_include(const std::string& header);
/// Has a .cu file without device code read as nvcc would have its host compiler read it.
Strings as_host_code();

Strings compile_to(const fs::path& object);
Strings preprocess_to(const fs::path& file);
/// Turns a command that ends in its source into one that reads `file`, to which it has preprocessed that.
Strings from_preprocessed(Strings argv, const fs::path& file, const std::string& family);
Strings write_depfile(const fs::path& file);

bool keeps_debug_information(const Strings& flags);
bool can_map_paths(const HostCompiler& compiler);
/// Has `name` stand for `folder` in __FILE__ and in debug information. Nothing if that can't be spelled.
std::optional<std::string> map_path(const std::string& folder, const std::string& name);

/// Where a compiler looks for headers, in order.
struct SearchPath {
  Strings for_quotes;
  Strings folders;
  Strings missing;  // those that it would search if they existed
};
constexpr const char* kListSearchPath = "-v";
/// Nothing if the output has no list.
std::optional<SearchPath> parse_search_path(const std::string& output);

Strings link_module_to(const fs::path& file);
/// For a library that needs no other, not even the C library.
Strings link_alone_to(const fs::path& file);
std::string library_folder(const std::string& folder);
std::string library(const std::string& name);
/// For a host compiler that is a C driver, which leaves them out.
Strings cxx_libraries();

/// Has a module find libraries in a folder that is named from its own.
std::string relative_rpath(const fs::path& folder);
Strings absolute_rpath(const fs::path& folder);
/// Has the module's RPATH serve the libraries that its own libraries need.
constexpr const char* kInheritedRpath = "-Wl,--disable-new-dtags";
bool is_absolute_rpath(const std::string& flag);
/// Keeps the symbols that match out of a module's exports, through a script in `folder`, unless `link` has its own.
void hide_symbols(Strings& link, const Strings& patterns, const fs::path& folder);

/// Has the linker print each file that it reads.
constexpr const char* kTraceLink = "-Wl,--trace,--trace";
constexpr const char* kListLibraryFolders = "-print-search-dirs";
Strings parse_library_folders(const std::string& output);
/// Has the driver print where one of its tools is.
std::string locate_tool(const std::string& name);

}  // namespace cuext::gcc
