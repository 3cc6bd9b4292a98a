#include "probes/toolchain/compilers.hpp"

#include <future>
#include <set>

#include "probes/support/files.hpp"
#include "probes/support/flags.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/process.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

/// "g++-12" is {"", "g++", "-12"}; "x86_64-conda-linux-gnu-gcc" is {"x86_64-conda-linux-gnu-", "gcc", ""}.
struct DriverName {
  std::string target;
  std::string tool;
  std::string version;
};

DriverName parse_name(std::string name) {
  DriverName parts;
  if (const size_t dash = name.rfind('-'); dash != std::string::npos && dash + 1 < name.size() &&
                                           name.find_first_not_of("0123456789.", dash + 1) == std::string::npos) {
    parts.version = name.substr(dash);
    name.resize(dash);
  }
  const size_t start = name.rfind('-') + 1;  // 0 if there is no dash
  parts.target = name.substr(0, start);
  parts.tool = name.substr(start);
  return parts;
}

/// Users name gcc, or a folder as nvcc allows, but linking C++ takes the matching g++.
fs::path cxx_driver_for(const std::string& name) {
  const std::optional<fs::path> path = find_program(is_folder(name) && contains(name, "/") ? name + "/g++" : name);
  if (!path) return name;
  const DriverName parts = parse_name(path->filename());
  for (const auto& [c, cxx] : {std::pair{"gcc", "g++"}, {"clang", "clang++"}, {"cc", "c++"}}) {
    fs::path sibling = path->parent_path() / (parts.target + cxx + parts.version);
    if (parts.tool == c && is_program(sibling)) return sibling;
  }
  return *path;
}

/// The compiler in a value such as "ccache g++ -pthread".
std::string program_in(const std::string& value) {
  if (is_program(value)) return value;
  for (const std::string& word : shell_split(value)) {
    if (!has(Strings{"ccache", "sccache", "distcc"}, fs::path(word).filename().string())) return word;
  }
  return {};
}

std::vector<HostCompiler> candidates(const std::vector<fs::path>& folders) {
  std::vector<HostCompiler> found;
  const auto from_variable = [&](const std::string& label, const std::string& value) {
    if (!value.empty()) found.push_back({cxx_driver_for(value), {Origin::Kind::kEnvironment, label}});
  };
  for (const char* name : {"CXX", "CC", "CUDAHOSTCXX", "NVCC_CCBIN"}) from_variable(name, program_in(env_var(name)));
  for (const char* name : {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"}) {
    Strings flags = shell_split(env_var(name));
    from_variable(name, take_ccbin(flags).value_or(""));
  }
  if (const std::optional<fs::path> usual = find_program("g++")) {
    found.push_back({*usual, {Origin::Kind::kEnvironment, "PATH"}});
  }
  for (const fs::path& folder : folders) {
    for (const fs::path& path : list_folder(folder)) {
      if (!contains(path.native(), "++")) continue;
      const DriverName name = parse_name(path.filename());
      const bool native = name.target.empty() || name.target.ends_with("-conda-linux-gnu-");
      if (native && (name.tool == "g++" || name.tool == "clang++") && is_program(path)) {
        found.push_back({path, {Origin::Kind::kFound, "search"}});
      }
    }
  }
  return found;
}

HostCompiler examine(HostCompiler compiler) {
  if (!is_program(compiler.path)) {
    compiler.problem = "there is no such program";
    return compiler;
  }
  // Its macros are the version that nvcc's own check sees, whatever the program is called.
  const Outcome macros = run({.argv = {compiler.path, "-x", "c++", "-E", "-dM", "/dev/null"}, .limit = kQueryLimit});
  const auto number = [&](const char* macro) {
    return Version::parse(after(macros.output, fmt::format("#define {} ", macro)).value_or("")).major;
  };
  if (!macros.ok()) {
    compiler.problem = macros.problem();
  } else if (number("__clang_major__") > 0) {
    compiler.family = "clang";
    compiler.version = {number("__clang_major__"), number("__clang_minor__"), number("__clang_patchlevel__")};
  } else if (number("__GNUC__") > 0) {
    compiler.family = "gcc";
    compiler.version = {number("__GNUC__"), number("__GNUC_MINOR__"), number("__GNUC_PATCHLEVEL__")};
  } else {
    compiler.problem = "it is neither gcc nor clang";
  }
  compiler.identity = Key()
                          .add("file", Strings{real_path(compiler.path), file_stamp(compiler.path)})
                          .add("macros", macros.output)
                          .hex();
  return compiler;
}

}  // namespace

std::optional<std::string> take_ccbin(Strings& flags) {
  const Strings values = take_option(flags, {"-ccbin", "--compiler-bindir"});
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<HostCompiler> probe_compilers(const std::optional<Setting>& named, const std::vector<fs::path>& folders) {
  if (named) return {examine({cxx_driver_for(named->value), named->origin})};
  std::set<fs::path> seen;
  std::vector<std::future<HostCompiler>> probes;
  for (const HostCompiler& candidate : candidates(folders)) {
    // ccache's links all lead to one file, yet each stands for another compiler.
    const fs::path real = real_path(candidate.path);
    if (seen.insert(real.filename() == "ccache" ? candidate.path : real).second) {
      probes.push_back(std::async(std::launch::async, examine, candidate));
    }
  }
  std::vector<HostCompiler> compilers;
  for (std::future<HostCompiler>& probe : probes) compilers.push_back(probe.get());
  return compilers;
}

}  // namespace cuext
