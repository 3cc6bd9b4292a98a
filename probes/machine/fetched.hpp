// The toolkits and compilers in cuext's own folder. Each is a subfolder that names no absolute path, and that gets
// its name, by a rename, only when it is whole.
#pragma once

#include "probes/machine/origin.hpp"

namespace cuext {

constexpr const char* kManifestName = "cuext-toolchain.json";
constexpr const char* kFetchedLabel = "cuext";

struct Manifest {
  int schema = 1;
  std::string kind;  // "cuda", "gcc" or "build-tools"
  std::string version;
  std::string source;  // "conda-forge", "wheels", "archives" or "apt"
  Strings packages;    // exactly what was installed
};
CUEXT_JSON(Manifest, schema, kind, version, source, packages)

struct Fetched {
  fs::path folder;
  Manifest manifest;
};

/// For a manifest from elsewhere, such as a lock's. Throws std::invalid_argument unless its packages are safe to fetch.
void check_packages_of(const Manifest& manifest);

/// CUEXT_TOOLCHAIN_DIR, else a folder in the cache. It may not exist.
fs::path toolchain_root();
std::vector<Fetched> list_fetched();

}  // namespace cuext
