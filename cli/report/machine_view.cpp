#include "cli/report/machine_view.hpp"

namespace cuext {
namespace {

template <typename Tool>
std::string tool_text(const Tool& tool, const std::string& title, const fs::path& path, bool chosen) {
  if (!tool.problem.empty()) return fmt::format("{} (from {}): {}", path, tool.origin.label, tool.problem);
  return fmt::format("{}  {} (from {}){}", title, path, tool.origin.label, chosen ? "  <- chosen" : "");
}

std::string torch_text(const std::optional<Torch>& torch) {
  if (!torch) return "not installed";
  if (!torch->problem.empty()) return "does not import";
  return fmt::format("{}, {}, C++11 ABI {}", torch->version, torch->cuda.empty() ? "no CUDA" : "CUDA " + torch->cuda,
                     torch->cxx11_abi ? 1 : 0);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Tool>
Json tool_json(const Tool& tool, const fs::path& path) {
  return {{"path", path},
          {"version", tool.problem.empty() ? Json(tool.version.str()) : Json()},
          {"origin", tool.origin.label},
          {"problem", text_or_null(tool.problem)}};
}

}  // namespace

Rows machine_rows(const Machine& machine, const std::optional<Pairing>& pairing) {
  const Python& python = machine.python;
  Rows rows = {{"python", fmt::format("{}  {}", python.problem.empty() ? python.version : "none", python.executable)},
               {"torch", torch_text(machine.torch)}};
  if (machine.torch && machine.torch->problem.empty()) rows.emplace_back("pybind11 ABI", machine.torch->pybind11_abi);
  for (const Toolkit& toolkit : machine.toolkits) {
    rows.emplace_back("CUDA toolkit", tool_text(toolkit, "nvcc " + toolkit.version.str(), toolkit.nvcc,
                                                pairing && pairing->toolkit.nvcc == toolkit.nvcc));
  }
  if (machine.toolkits.empty()) rows.emplace_back("CUDA toolkit", "none");
  for (const HostCompiler& compiler : machine.compilers) {
    rows.emplace_back("host compiler", tool_text(compiler, compiler.title(), compiler.path,
                                                 pairing && pairing->compiler.path == compiler.path));
  }
  if (machine.compilers.empty()) rows.emplace_back("host compiler", "none");
  for (const auto& [name, tool] : {std::pair{"cmake", machine.cmake}, {"ninja", machine.ninja}}) {
    rows.emplace_back(name, tool.path.empty() ? "none" : fmt::format("{}  {}", tool.version.str(), tool.path));
  }
  const Driver& driver = machine.driver;
  rows.emplace_back("driver", driver.cuda.empty()
                                  ? "none"
                                  : fmt::format("{}, runs CUDA up to {}",
                                                driver.version.empty() ? "present" : driver.version, driver.cuda));
  for (const Gpu& gpu : driver.gpus) {
    rows.emplace_back("GPU", fmt::format("{}, compute capability {}, {} MiB", gpu.name, Arch{gpu.capability}.name(),
                                         gpu.memory >> 20));
  }
  if (driver.gpus.empty()) rows.emplace_back("GPU", "none");
  return rows;
}

Json machine_json(const Machine& machine) {
  Json json = {{"python", {{"path", machine.python.executable}, {"version", text_or_null(machine.python.version)}}},
               {"torch", nullptr},
               {"toolkits", Json::array()},
               {"host_compilers", Json::array()},
               {"driver", nullptr},
               {"gpus", Json::array()}};
  if (const std::optional<Torch>& torch = machine.torch; torch && torch->problem.empty()) {
    json["torch"] = {{"path", machine.python.torch_dir},    {"version", torch->version},
                     {"cuda", text_or_null(torch->cuda)},   {"cxx11_abi", torch->cxx11_abi},
                     {"pybind11_abi", torch->pybind11_abi}, {"archs", torch->archs}};
  }
  for (const Toolkit& toolkit : machine.toolkits) json["toolkits"].push_back(tool_json(toolkit, toolkit.nvcc));
  for (const HostCompiler& compiler : machine.compilers) {
    json["host_compilers"].push_back(tool_json(compiler, compiler.path));
    json["host_compilers"].back()["family"] = text_or_null(compiler.family);
  }
  if (!machine.driver.cuda.empty()) {
    json["driver"] = {{"version", text_or_null(machine.driver.version)}, {"cuda", machine.driver.cuda}};
  }
  for (const Gpu& gpu : machine.driver.gpus) {
    json["gpus"].push_back({{"name", gpu.name}, {"arch", Arch{gpu.capability}.name()}, {"memory", gpu.memory}});
  }
  return json;
}

}  // namespace cuext
