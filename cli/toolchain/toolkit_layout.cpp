#include "cli/toolchain/toolkit_layout.hpp"

#include "probes/machine/packages.hpp"
#include "probes/platform/files.hpp"
#include "probes/platform/layout.hpp"

namespace cuext {

void link_if_absent(const fs::path& link, const fs::path& target) {
  if (fs::exists(fs::symlink_status(link)) || !fs::exists(target)) return;
  fs::create_directories(link.parent_path());
  make_link(target.lexically_relative(link.parent_path()), link);
}

void complete_layout(const fs::path& toolkit) {
  const fs::path libraries = toolkit / "lib64";
  for (const fs::path& target : list_folder(toolkit / "targets")) {
    link_if_absent(toolkit / "include", target / "include");
    link_if_absent(libraries, target / "lib");
  }
  link_if_absent(libraries, toolkit / "lib");
  for (const fs::path& file : list_folder(libraries))
    link_if_absent(libraries / without_library_version(file.filename()), file);
  // The driver's stubs stay apart, as in NVIDIA's toolkit. These have no version in their names, so nothing loads them.
  for (const std::string& library : packages_preset().fetch.math_libraries) {
    const std::string name = shared_library_name(library);
    link_if_absent(libraries / name, libraries / "stubs" / name);
  }
}

}  // namespace cuext
