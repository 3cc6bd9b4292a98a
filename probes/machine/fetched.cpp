#include "probes/machine/fetched.hpp"

#include "probes/machine/packages.hpp"
#include "probes/platform/layout.hpp"
#include "probes/platform/system.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {

void check_packages_of(const Manifest& manifest) {
  // They go to an installer, which must take none for an option, a path or a URL.
  static const std::map<std::string, Pattern> forms = {{"conda-forge", Pattern(R"(^\w[\w.+-]*-\d[\w.+!]*-[\w.+]+$)")},
                                                       {"wheels", Pattern(R"(^\w[\w.]*-\d[\w.+!]*$)")},
                                                       {"archives", Pattern(R"(^\w+-\d[\d.]*-[0-9a-f]{64}$)")},
                                                       {"apt", Pattern(R"(^\w[\w.+-]*=\d[\w.+~:-]*$)")}};
  // Anyone can publish a wheel, and cuext would start the nvcc in it.
  static const Pattern toolkit_wheel(
      "^(cuda_toolkit|nvidia_(cuda_(cccl|crt|culibos|nvcc|nvrtc|profiler_api|runtime)|nvvm|nvjitlink|nvml_dev|nvtx|"
      "cublas|cufft|curand|cusolver|cusparse))-[^-]+$");
  const std::string& source = manifest.source;
  const bool is_cuda = manifest.kind == "cuda";
  if (is_cuda ? !forms.contains(source) : !has(Strings{"conda-forge", "wheels"}, source)) {
    throw std::invalid_argument(
        fmt::format("packages.{}.source must be {}", manifest.kind,
                    is_cuda ? "conda-forge, wheels, archives or apt" : "conda-forge or wheels"));
  }
  Strings of_apt;
  for (const AptToolkit& toolkit : packages_preset().fetch.apt) append(of_apt, toolkit.packages);
  for (const std::string& package : manifest.packages) {
    if (!forms.at(source).is_in(package))
      throw std::invalid_argument(fmt::format("'{}' is no package with a version", package));
    if (source == "wheels" && !toolkit_wheel.is_in(package))
      throw std::invalid_argument(fmt::format("'{}' is no wheel of NVIDIA's toolkit", package));
    if (source == "apt" && !has(of_apt, package.substr(0, package.find('='))))
      throw std::invalid_argument(fmt::format("'{}' is no package of NVIDIA's toolkit", package));
  }
}

fs::path toolchain_root() {
  const std::string named = env_var("CUEXT_TOOLCHAIN_DIR");
  return named.empty() ? cache_root() / "toolchains" : real_path(named);
}

std::vector<Fetched> list_fetched() {
  std::vector<Fetched> found;
  std::vector<fs::path> folders = list_folder(toolchain_root());
  if (env_var("CUEXT_TOOLCHAIN_DIR").empty() && env_var("CUEXT_CACHE_DIR").empty()) {
    // Where the home is read-only, as on many compute nodes, what was fetched into it elsewhere still serves.
    const fs::path usual = user_folder(UserFolder::kCache) / "cuext/toolchains";
    if (usual.is_absolute() && !same_file(usual, toolchain_root())) append(folders, list_folder(real_path(usual)));
  }
  for (const fs::path& folder : folders) {
    const std::optional<Manifest> manifest = read_as<Manifest>(read_json(folder / kManifestName));
    if (manifest && manifest->schema == Manifest{}.schema) found.push_back({folder, *manifest});
  }
  return found;
}

}  // namespace cuext
