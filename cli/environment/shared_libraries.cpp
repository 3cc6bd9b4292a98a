#include "cli/environment/shared_libraries.hpp"

#include "cli/environment/site_hook.hpp"
#include "cli/toolchain/fetch_library.hpp"
#include "probes/platform/files.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

constexpr const char* kPreload = "cuext_preload";

}  // namespace

bool provide_shared_library(const ImportFailure& failure, const Python& python) {
  const Strings names = Pattern(R"((lib([\w.+-]+?)\.so[\d.]*): cannot open shared object)").groups(failure.message);
  const SystemLibrary* library = names.empty() ? nullptr : library_linked_as(names[1]);
  const std::string package = failure.package(python);
  if (library == nullptr || package.empty()) return false;
  ToolRequest tools;
  tools.python = Setting{python.executable, {}};
  const Machine machine = probe_runtime(tools);
  const fs::path file = LibraryFetcher(machine).fetch(*library).folder / "lib" / names[0];
  auto by_package = read_as<std::map<std::string, Strings>>(site_hook_settings(python, kPreload))
                        .value_or(std::map<std::string, Strings>{});
  if (!is_file(file) || has(by_package[package], file.string())) return false;
  by_package[package].push_back(file);
  install_site_hook(python, "cuext-libraries", kPreload, by_package);
  return true;
}

}  // namespace cuext
