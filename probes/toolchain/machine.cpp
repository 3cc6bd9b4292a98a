#include "probes/toolchain/machine.hpp"

#include <future>

#include "probes/support/files.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

Driver probe_driver() {
  const Outcome outcome = run({.argv = {own_executable(), kDriverCommand}, .limit = kQueryLimit});
  for (const std::string& line : last_lines(outcome.output, 1)) {
    if (std::optional<Driver> driver = read_as<Driver>(Json::parse(line, nullptr, false))) return *driver;
  }
  Driver broken;
  broken.problem = "asking the driver failed: " + outcome.problem();
  return broken;
}

/// The first that runs: a version manager's shim or a broken pip wrapper often comes before a good one.
BuildTool probe_build_tool(const std::string& name, const Python& python) {
  std::vector<fs::path> folders = program_folders(python);
  folders.push_back(own_executable().parent_path());
  for (const fs::path& folder : folders) {
    if (!is_program(folder / name)) continue;
    const Outcome banner = run({.argv = {folder / name, "--version"}, .limit = kQueryLimit});
    const size_t digit = banner.output.find_first_of("0123456789");
    if (banner.ok() && digit != std::string::npos) return {folder / name, Version::parse(banner.output.substr(digit))};
  }
  return {};
}

Machine probe(const ToolRequest& request, bool for_building) {
  Machine machine;
  std::future<Driver> driver = std::async(std::launch::async, probe_driver);
  machine.python = probe_python(request.python);
  const Python& python = machine.python;
  std::future<Torch> torch;
  if (!python.torch_dir.empty()) torch = std::async(std::launch::async, probe_torch, python);
  if (for_building) {
    std::future<std::vector<HostCompiler>> compilers =
        std::async(std::launch::async, probe_compilers, request.host_compiler, program_folders(python));
    machine.toolkits = probe_toolkits(request.nvcc, python);
    machine.inherited_nvcc_flags = inherited_nvcc_flags();
    machine.cmake = probe_build_tool("cmake", python);
    machine.ninja = probe_build_tool("ninja", python);
    machine.has_python_headers = std::any_of(python.include_dirs.begin(), python.include_dirs.end(),
                                             [](const fs::path& folder) { return is_file(folder / "Python.h"); });
    machine.compilers = compilers.get();
  }
  if (torch.valid()) machine.torch = torch.get();
  machine.driver = driver.get();
  return machine;
}

}  // namespace

Machine probe_runtime(const ToolRequest& request) { return probe(request, false); }

Machine probe_machine(const ToolRequest& request) { return probe(request, true); }

}  // namespace cuext
