#include "cli/builder/repairs.hpp"

#include "cli/pairing/targets.hpp"
#include "probes/support/files.hpp"
#include "probes/support/flags.hpp"
#include "probes/support/system.hpp"

namespace cuext {
namespace {

/// Returns the standard that had to be raised, if one had.
std::optional<std::string> settle_standard(Strings& flags, const Limits& limits) {
  const Strings given = take_option(flags, {"-std", "--std"});
  std::string standard = given.empty() ? fmt::format("c++{}", limits.usual_standard) : given.back();
  const bool too_old = standard_year(standard).value_or(limits.oldest_standard) < limits.oldest_standard;
  if (too_old) standard = fmt::format("{}++{}", standard.starts_with("gnu") ? "gnu" : "c", limits.oldest_standard);
  flags.push_back("-std=" + standard);
  return too_old ? std::optional(given.back()) : std::nullopt;
}

Archs settle_archs(const Archs& pinned, const Pairing& pairing) {
  Archs usable = pinned;
  std::erase_if(usable, [&](const Arch& arch) { return !supports(pairing.toolkit, arch); });
  if (pairing.default_archs && !usable.empty()) return usable;  // the project knows better than a guess
  Archs archs = pairing.archs;
  for (Arch& arch : archs) {
    for (const Arch& own : usable) {  // code written for sm_90a does not compile for plain sm_90
      if (own.capability == arch.capability && arch.suffix.empty()) arch.suffix = own.suffix;
    }
  }
  return merged(archs);
}

}  // namespace

std::optional<long> standard_year(const std::string& standard) {
  static const std::map<std::string, long> drafts = {{"98", -2}, {"0x", 11}, {"1y", 14}, {"1z", 17}, {"2a", 20}};
  const std::string year = after(standard, "++").value_or("");
  return drafts.contains(year) ? drafts.at(year) : parse_number(year);
}

Repaired repair(const Extension& extension, const Pairing& pairing) {
  Repaired result{extension, {}, {}};
  Strings& nvcc = result.extension.nvcc.flags;
  const std::optional<std::string> old_cxx = settle_standard(result.extension.cxx.flags, pairing.limits);
  const std::optional<std::string> old_nvcc = settle_standard(nvcc, pairing.limits);
  if (old_cxx || old_nvcc) {
    result.findings.push_back(
        warning("cxx-standard-too-old",
                fmt::format("{} asks for -std={}, too old for this torch and toolkit; cuext uses C++{}", extension.name,
                            old_nvcc ? *old_nvcc : *old_cxx, pairing.limits.oldest_standard)));
  }

  // torch asks for link-time optimisation of all relocatable code. That needs a libnvvm.so, which toolkits from
  // wheels lack, and has something to work on only if the sources were compiled for it.
  std::erase(result.extension.device_link_flags, "-dlto");
  if (std::erase(nvcc, "-dlto") > 0 || contains(join(nvcc, " "), "lto_")) {
    result.findings.push_back(
        note("project-flags-replaced", extension.name + " is built without link-time optimisation of its GPU code")
            .with_fix("If its kernels need that to be fast, build it with pip."));
  }

  take_arch_flags(result.extension.device_link_flags);
  const Archs pinned = take_arch_flags(nvcc);
  result.archs = settle_archs(pinned, pairing);
  if (!pinned.empty() && (pinned != result.archs || pinned != pairing.archs)) {
    result.findings.push_back(note("project-flags-replaced",
                                   fmt::format("{} asks for the archs {}; it is built for {}", extension.name,
                                               join(arch_names(pinned), " "), join(arch_names(result.archs), " "))));
  }

  const std::optional<std::string> ccbin = take_ccbin(nvcc);
  if (ccbin && !same_file(find_program(*ccbin).value_or(*ccbin), pairing.compiler.path)) {
    result.findings.push_back(
        note("project-flags-replaced", fmt::format("{} asks for the host compiler {}; it is built with {}",
                                                   extension.name, *ccbin, pairing.compiler.path)));
  }
  return result;
}

}  // namespace cuext
