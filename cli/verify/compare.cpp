#include "cli/verify/compare.hpp"

#include "cli/compile/module_fingerprint.hpp"

namespace cuext {
namespace {

constexpr size_t kMostNamed = 3;

}  // namespace

std::optional<Finding> compare_sources(const std::string& module, const Fingerprint& built, const fs::path& folder) {
  Strings files;
  Strings evidence;
  bool are_all_new = true;
  for (const auto& [file, state] : changed_sources(built, folder)) {
    files.push_back(file);
    evidence.push_back(fmt::format("{}: {}", state, file));
    are_all_new = are_all_new && state == "new";
  }
  if (files.empty()) return std::nullopt;
  const size_t more = files.size() - std::min(files.size(), kMostNamed);
  files.resize(files.size() - more);
  return error("stale-binary",
               fmt::format("{} was built {} {}{}", module, are_all_new ? "before there was" : "from another version of",
                           join(files, ", "), more == 0 ? "" : fmt::format(" and {} more", more)),
               evidence);
}

std::optional<Finding> compare_abi(const std::string& module, const Fingerprint& built, const FingerprintPart& now) {
  Strings keys;
  Strings evidence;
  for (const auto& [key, value] : now) {
    const auto recorded = built.abi.find(key);
    if (recorded == built.abi.end() || recorded->second == value || recorded->second == "abi3") continue;
    if (built.has_stable_abi() && key != "python") {  // only its CUDA runtime is still torch's
      const bool is_same_cuda = Version::parse(value).major == Version::parse(recorded->second).major;
      if (key != "torch-cuda" || !built.abi.contains("archs") || is_same_cuda) continue;
    }
    const bool serves_minor = key == "torch" && built.provenance.contains(kForWheel);
    if (serves_minor && Version::parse(value).release() == Version::parse(recorded->second).release()) continue;
    keys.push_back(key);
    evidence.push_back(fmt::format("{}: built for {}, now {}", key, recorded->second, value));
  }
  if (keys.empty()) return std::nullopt;
  if (has(keys, "cxx11-abi") && !has(keys, "torch")) {
    return error("cxx11-abi-mismatch", module + " was built for the other C++11 ABI", evidence);
  }
  return error("torch-abi-mismatch",
               fmt::format("{} was built for another {}", module, keys == Strings{"python"} ? "Python" : "torch"),
               evidence);
}

}  // namespace cuext
