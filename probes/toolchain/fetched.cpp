#include "probes/toolchain/fetched.hpp"

#include "probes/support/cache.hpp"
#include "probes/support/system.hpp"

namespace cuext {

fs::path toolchain_root() {
  const std::string named = env_var("CUEXT_TOOLCHAIN_DIR");
  return named.empty() ? cache_root() / "toolchains" : real_path(named);
}

std::vector<Fetched> list_fetched() {
  std::vector<Fetched> found;
  for (const fs::path& folder : list_folder(toolchain_root())) {
    const std::optional<Manifest> manifest = read_as<Manifest>(read_json(folder / kManifestName));
    if (manifest && manifest->schema == Manifest{}.schema) found.push_back({folder, *manifest});
  }
  return found;
}

}  // namespace cuext
