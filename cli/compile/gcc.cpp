#include "cli/compile/gcc.hpp"

#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/util/pattern.hpp"

namespace cuext::gcc {

std::string define(const std::string& macro) { return "-D" + macro; }

std::string include_folder(const std::string& folder) { return "-I" + folder; }

Strings system_include_folder(const std::string& folder) { return {"-isystem", folder}; }

Strings as_c() { return {"-x", "c"}; }

Strings as_cxx() { return {"-x", "c++"}; }

Strings forced_include(const std::string& header) { return {"-include", header}; }

Strings as_host_code() {
  Strings flags = as_cxx();
  for (const char* header : {"cuda_runtime.h", "math.h", "stdlib.h"}) append(flags, forced_include(header));
  return flags;
}

Strings compile_to(const fs::path& object) { return {"-c", "-o", object}; }

Strings preprocess_to(const fs::path& file) { return {"-E", "-o", file}; }

Strings from_preprocessed(Strings argv, const fs::path& file, const std::string& family) {
  argv.pop_back();
  // clang warns that the preprocessor's flags go unused.
  if (family == "clang") argv.emplace_back("-Qunused-arguments");
  append(argv, Strings{"-x", "c++-cpp-output", file});
  return argv;
}

Strings write_depfile(const fs::path& file) { return {"-MD", "-MF", file}; }

bool keeps_debug_information(const Strings& flags) {
  const Pattern debug_flag(R"((^|[ ,="])(-g(gdb|dwarf-.)?[1-3]?|--debug)($|[ ,"]))");
  return debug_flag.is_in(join(flags, " "));
}

bool can_map_paths(const HostCompiler& compiler) {
  return compiler.version.major >= (compiler.family == "gcc" ? 8 : 10);
}

std::optional<std::string> map_path(const std::string& folder, const std::string& name) {
  if (contains(folder, "=")) return std::nullopt;
  return fmt::format("-ffile-prefix-map={}={}", folder, name);
}

std::optional<SearchPath> parse_search_path(const std::string& output) {
  const size_t end = output.find("End of search list.");
  if (end == std::string::npos) return std::nullopt;
  SearchPath path;
  Strings* list = nullptr;
  for (const std::string& line : split(output.substr(0, end), "\n")) {
    if (const std::optional<std::string> quoted = after(line, "ignoring nonexistent directory \"")) {
      path.missing.push_back(quoted->substr(0, quoted->size() - 1));
    } else if (line.ends_with("search starts here:")) {
      list = contains(line, "<...>") ? &path.folders : &path.for_quotes;
    } else if (list != nullptr && line.starts_with(' ')) {
      list->push_back(line.substr(1));
    }
  }
  return path;
}

Strings link_module_to(const fs::path& file) { return {"-shared", "-pthread", "-o", file}; }

Strings link_alone_to(const fs::path& file) { return {"-shared", "-fPIC", "-nostdlib", "-o", file}; }

std::string library_folder(const std::string& folder) { return "-L" + folder; }

std::string library(const std::string& name) { return "-l" + name; }

Strings cxx_libraries() { return {library("stdc++"), library("m")}; }

std::string relative_rpath(const fs::path& folder) { return fmt::format("-Wl,-rpath,$ORIGIN/{}", folder); }

Strings absolute_rpath(const fs::path& folder) { return {"-Xlinker", "-rpath", "-Xlinker", folder}; }

bool is_absolute_rpath(const std::string& flag) {
  static const Pattern absolute("^-Wl,(--?rpath[,=]|-R,?)/[^,]*$");
  return absolute.is_in(flag);
}

void hide_symbols(Strings& link, const Strings& patterns, const fs::path& folder) {
  if (contains(join(link, " "), "-version-script")) return;
  write_file(folder / "hidden.map", fmt::format("{{ local: {}; }};\n", join(patterns, "; ")));
  link.push_back(fmt::format("-Wl,--version-script={}", folder / "hidden.map"));
}

Strings parse_library_folders(const std::string& output) {
  return split_path_list(after(output, "libraries: =").value_or(""));
}

std::string locate_tool(const std::string& name) { return "-print-prog-name=" + name; }

}  // namespace cuext::gcc
