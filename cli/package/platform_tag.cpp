#include "cli/package/platform_tag.hpp"

#include "probes/platform/layout.hpp"
#include "probes/source/source_scan.hpp"
#include "probes/storage/presets.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

WheelsPreset read_wheels_preset(const PresetTable& file) {
  WheelsPreset preset{file.texts("system_libraries"),
                      file.texts("torch_libraries"),
                      file.texts("also_in_torch"),
                      file.text("never_copied"),
                      {},
                      {}};
  for (const PresetTable& row : file.rows("policy")) {
    ManylinuxPolicy policy{row.version("glibc"), {}};
    for (const char* family : {"GLIBCXX", "CXXABI", "GCC"}) policy.newest[family] = Version::parse(row.text(family));
    if (policy.glibc == file.version("target")) preset.target = policy;
    preset.policies.push_back(policy);
  }
  if (!preset.target.glibc.known()) file.fail("target", "has no policy");
  return preset;
}

bool allows(const ManylinuxPolicy& policy, const std::string& symbol_version) {
  const std::string family = symbol_version.substr(0, symbol_version.find('_'));
  const Version version = Version::parse(after(symbol_version, "_").value_or(""));
  if (family != "GLIBC") return !policy.newest.contains(family) || version <= policy.newest.at(family);
  if (symbol_version == "GLIBC_ABI_DT_RELR") return policy.glibc >= Version{2, 36};
  return version.known() && version <= policy.glibc;
}

Strings obstacles_to(const ManylinuxPolicy& policy, const std::map<std::string, Binary>& binaries) {
  Strings obstacles;
  const auto is_system = [](const std::string& name) { return matches_any(wheels_preset().system_libraries, name); };
  for (const auto& [file, binary] : binaries) {
    Strings wants;
    for (const std::string& library : binary.needed) {
      const auto is_it = [&](const auto& other) { return fs::path(other.first).filename() == library; };
      if (!is_system(library) && !comes_with_torch(library) && !matches_any(wheels_preset().also_in_torch, library) &&
          std::none_of(binaries.begin(), binaries.end(), is_it)) {
        wants.push_back(library);
      }
    }
    for (const auto& [library, versions] : binary.needed_versions) {
      for (const std::string& version : versions) {
        if (is_system(library) && !allows(policy, version) && !has(wants, version)) wants.push_back(version);
      }
    }
    if (!wants.empty()) obstacles.push_back(fmt::format("{} needs {}", file, join(wants, ", ")));
  }
  return obstacles;
}

}  // namespace

const WheelsPreset& wheels_preset() {
  static const WheelsPreset preset = load_preset("wheels", read_wheels_preset);
  return preset;
}

Version target_glibc() { return target_policy().glibc; }

const ManylinuxPolicy& target_policy() { return wheels_preset().target; }

bool is_within_target(const std::string& symbol_version) { return allows(target_policy(), symbol_version); }

bool comes_with_torch(const fs::path& library) {
  return is_library_name(library) && matches_any(wheels_preset().torch_libraries, library.filename());
}

Platform platform_of(const std::map<std::string, Binary>& binaries, const Version& oldest,
                     const std::string& processor) {
  Platform platform{"linux_" + processor, obstacles_to(target_policy(), binaries)};
  for (const ManylinuxPolicy& policy : wheels_preset().policies) {
    const Version glibc = policy.glibc;
    if (glibc < oldest || !obstacles_to(policy, binaries).empty()) continue;
    platform.tag = fmt::format("manylinux_{}_{}_{}", glibc.major, glibc.minor, processor);
    break;
  }
  return platform;
}

Strings tag_mismatches(const std::string& wheel, const Python& python, const Host& host) {
  const Strings tags = Pattern(R"(-(\w+-\w+)-(?:manylinux_(\d+)_(\d+)|linux)_(\w+)\.whl$)").groups(wheel);
  if (tags.empty()) return {"its name has no tag for Linux"};
  Strings misfits;
  const std::string own = python.wheel_tag.substr(0, python.wheel_tag.rfind('-'));
  const Strings oldest = Pattern(R"(^(?:cp3(\d+)-abi3|py3-none)$)").groups(tags[0]);
  const bool serves_later =
      !oldest.empty() && parse_number(oldest[0]).value_or(0) <= Version::parse(python.version).minor;
  if (tags[0] != own && !serves_later) misfits.push_back(fmt::format("python: built for {}, now {}", tags[0], own));
  if (tags[3] != host.processor)
    misfits.push_back(fmt::format("processor: built for {}, now {}", tags[3], host.processor));
  const Version glibc = Version::parse(tags[1] + "." + tags[2]);
  if (glibc > host.glibc)
    misfits.push_back(fmt::format("glibc: needs {}, now {}", glibc.release(), host.glibc.release()));
  return misfits;
}

}  // namespace cuext
