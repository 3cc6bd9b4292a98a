#include "cli/environment/jit_hook.hpp"

#include "probes/platform/files.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/embedded.hpp"

namespace cuext {

void install_jit_hook(const Python& python, const Strings& flags) {
  Strings command = {own_executable(), "env", "--json", "--python", python.executable};
  append(command, flags);
  const std::string record = "cuext_jit-" CUEXT_VERSION ".dist-info/";
  std::map<std::string, std::string> files = {
      {"cuext_jit_hook.py", std::string(embedded_file("python/cuext_jit_hook.py"))},
      {"cuext_jit_hook.json", to_text(command) + "\n"},
      {"cuext_jit_hook.pth", "import cuext_jit_hook\n"},
      {record + "METADATA", fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", kJitHookName, CUEXT_VERSION)},
      {record + "INSTALLER", "cuext\n"},
      {record + "RECORD", ""}};
  for (const auto& file : files) files[record + "RECORD"] += file.first + ",,\n";
  const fs::path site = python.install_dirs.at(0);
  refresh_file(site / "cuext_jit_hook.py", files.at("cuext_jit_hook.py"));  // before the file that imports it
  for (const auto& [name, text] : files) refresh_file(site / name, text);
}

}  // namespace cuext
