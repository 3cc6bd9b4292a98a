#include "cli/toolchain/stubs.hpp"

#include <set>

#include "cli/findings/finding.hpp"
#include "probes/binary/elf.hpp"
#include "probes/machine/packages.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/temporary.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

struct StubLibrary {
  std::string soname;
  std::set<std::string> functions;
  int result = 1;             // of each function
  bool is_versioned = false;  // each symbol has the soname as its version, which torch's libraries ask for
};

/// The functions that a header declares, also under the names that its macros give them.
void add_declared_functions(std::string_view header, std::set<std::string>& functions) {
  static const Pattern declared(
      R"((?:CUDAAPI|DECLDIR|#define\s+(?:cu|nvml)\w+)\s+(?:__CUDA_API_(PT[A-Z]{2})\()?((?:cu|nvml)[A-Z]\w+))");
  for (std::optional<Span> match = declared.find(header); match; match = declared.find(header, match->end)) {
    const Strings groups = declared.groups(match->in(header));
    functions.insert(groups[1]);
    if (!groups[0].empty()) functions.insert(groups[1] + "_" + lower(groups[0]));  // for the per-thread default stream
  }
}

StubLibrary stub_from_headers(const DriverStub& library, const fs::path& include_dir) {
  StubLibrary stub{.soname = shared_library_name(library.name) + ".1", .functions = {}, .result = library.result};
  for (const std::string& header : library.headers)
    add_declared_functions(read_file(include_dir / header).value_or(""), stub.functions);
  return stub;
}

StubLibrary stub_from_library(const fs::path& file) {
  static const Pattern function(R"(^[A-Za-z]\w*$)");
  const Binary binary = read_binary(file);
  StubLibrary stub{.soname = binary.soname, .functions = {}, .is_versioned = has(binary.versions, binary.soname)};
  each_export(file, [&](std::string_view name) {
    if (function.is_in(name)) stub.functions.emplace(name);
  });
  return stub;
}

void compile_stub(const StubLibrary& stub, const fs::path& compiler, const fs::path& toolkit, const fs::path& target) {
  if (stub.soname.empty() || stub.functions.empty()) return;
  std::string source = fmt::format("static int refuse(void) {{ return {}; }}\n", stub.result);
  for (const std::string& name : stub.functions)
    source += fmt::format("int {}(void) __attribute__((alias(\"refuse\")));\n", name);
  const TempFolder scratch(toolkit);
  write_file(scratch.path() / "stub.c", source);
  Strings command = {compiler, "-x", "c", "stub.c", "-o", "stub", "-w", "-fPIC", "-shared", "-nostdlib"};
  command.push_back("-Wl,-soname," + stub.soname);
  if (stub.is_versioned) command.emplace_back("-Wl,--default-symver");
  const Outcome outcome = run({.argv = command, .cwd = scratch.path(), .limit = work_limit()});
  if (!outcome.ok()) {
    throw Stop(error("fetch-failed", fmt::format("{} can't make a stub of {}", compiler, stub.soname),
                     outcome.output.empty() ? Strings{outcome.problem()} : last_lines(outcome.output, 6))
                   .with_fix("Name another compiler with --host-compiler."));
  }
  fs::create_directories(target.parent_path());
  fs::rename(scratch.path() / "stub", target);
}

}  // namespace

void add_stubs(const fs::path& toolkit, const Strings& wheel_folders, const fs::path& compiler) {
  const FetchRules& rules = packages_preset().fetch;
  const Strings folders = {toolkit / "lib64", toolkit / "lib64/stubs"};
  for (const DriverStub& library : rules.driver_stubs) {
    const std::string name = shared_library_name(library.name);
    if (!any_holds(folders, name))
      compile_stub(stub_from_headers(library, toolkit / "include"), compiler, toolkit, fs::path(folders[1]) / name);
  }
  for (const std::string& wheel : wheel_folders) {
    for (const fs::path& file : list_folder(wheel)) {
      const std::string name = without_library_version(file.filename());
      const auto is_it = [&](const std::string& library) { return shared_library_name(library) == name; };
      if (std::any_of(rules.math_libraries.begin(), rules.math_libraries.end(), is_it) && !any_holds(folders, name))
        compile_stub(stub_from_library(file), compiler, toolkit, fs::path(folders[1]) / name);
    }
  }
}

}  // namespace cuext
