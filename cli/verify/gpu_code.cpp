#include "cli/verify/gpu_code.hpp"

#include <set>

namespace cuext {
namespace {

bool code_runs_on(const GpuCode& code, const Arch& gpu) {
  return Arch{code.capability, code.suffix, code.is_ptx}.runs_on(gpu.capability);
}

/// The oldest CUDA whose driver can give `gpu` this source's kernels: any for a cubin, and nothing if none can.
std::optional<Version> driver_needed(const Fatbin& fatbin, const Arch& gpu) {
  std::optional<Version> oldest;
  for (const GpuCode& code : fatbin) {
    const Version needed = code.is_ptx ? cuda_of_ptx(code.isa) : Version{};
    if (code_runs_on(code, gpu) && (!oldest || needed < *oldest)) oldest = needed;
  }
  return oldest;
}

}  // namespace

Strings code_names(const std::vector<Fatbin>& fatbins) {
  std::set<std::tuple<bool, int, std::string>> kinds;
  for (const Fatbin& fatbin : fatbins) {
    for (const GpuCode& code : fatbin) kinds.emplace(code.is_ptx, code.capability, code.name());
  }
  Strings names;
  for (const auto& kind : kinds) names.push_back(std::get<std::string>(kind));
  return names;
}

Findings check_gpu_code(const std::string& module, const std::vector<Fatbin>& fatbins, const Strings& needed,
                        const Archs& gpus, const Driver& driver) {
  if (fatbins.empty()) return {};
  const Version limit = Version::parse(driver.cuda);
  for (const std::string& library : needed) {
    const int runtime = Version::parse(after(library, ".so.").value_or("")).major;
    if (!library.starts_with("libcudart") || !limit.known() || runtime <= limit.major) continue;
    return {error("driver-too-old", fmt::format("{} uses the runtime of CUDA {}, and the driver runs up to {}", module,
                                                runtime, driver.cuda))};
  }
  Findings findings;
  Archs without_any;
  const std::string held = join(code_names(fatbins), " ");
  for (const Arch& gpu : gpus) {
    size_t lacking = 0;
    Version newest;
    for (const Fatbin& fatbin : fatbins) {
      const std::optional<Version> cuda = driver_needed(fatbin, gpu);
      lacking += cuda ? 0 : 1;
      newest = std::max(newest, cuda.value_or(Version{}));
    }
    const std::string arch = Arch{gpu.capability}.name();
    if (lacking == fatbins.size()) {
      without_any.push_back({gpu.capability});
    } else if (limit.known() && newest > limit) {
      findings.push_back(
          error("ptx-too-new", fmt::format("{} has only PTX from CUDA {} for {}, and the driver compiles up to {}",
                                           module, newest.release(), arch, driver.cuda)));
    } else if (lacking > 0) {  // libraries often build some kernels for one arch, and call them only there
      findings.push_back(warning(
          "no-kernel-image",
          fmt::format("{} of the {} sources in {} have no code that runs on {}", lacking, fatbins.size(), module, arch),
          {"it holds " + held}));
    }
  }
  if (!without_any.empty()) {
    findings.push_back(error("no-kernel-image", fmt::format("{} holds code for {}, which does not run on {}", module,
                                                            held, join(arch_names(merged(without_any)), " "))));
  }
  return findings;
}

}  // namespace cuext
