#include "cli/environment/site_hook.hpp"

#include "probes/platform/files.hpp"
#include "probes/storage/embedded.hpp"

namespace cuext {

void install_site_hook(const Python& python, const std::string& distribution, const std::string& module,
                       const Json& settings) {
  const std::string record = replace_all(distribution, "-", "_") + "-" CUEXT_VERSION ".dist-info/";
  std::map<std::string, std::string> files = {
      {module + ".py", std::string(embedded_file("python/" + module + ".py"))},
      {module + ".json", to_text(settings) + "\n"},
      {module + ".pth", "import " + module + "\n"},
      {record + "METADATA", fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", distribution, CUEXT_VERSION)},
      {record + "INSTALLER", "cuext\n"},
      {record + "RECORD", ""}};
  for (const auto& file : files) files[record + "RECORD"] += file.first + ",,\n";
  const fs::path site = python.install_dirs.at(0);
  refresh_file(site / (module + ".py"), files.at(module + ".py"));  // before the file that imports it
  for (const auto& [name, text] : files) refresh_file(site / name, text);
}

Json site_hook_settings(const Python& python, const std::string& module) {
  return read_json(fs::path(python.install_dirs.at(0)) / (module + ".json"));
}

}  // namespace cuext
