#include "cli/verify/rebuild.hpp"

#include "cli/pairing/arch_selection.hpp"
#include "cli/pairing/compatibility.hpp"
#include "cli/targets/requirement.hpp"
#include "probes/platform/system.hpp"
#include "probes/project/known_packages.hpp"

namespace cuext {
namespace {

/// The archs that were once chosen for the binary, and this machine's; none if a build would take those by itself.
Archs archs_to_keep(const CheckedModule& module, const Machine& machine) {
  const FingerprintPart abi = module.fingerprint ? module.fingerprint->abi : FingerprintPart{};
  if (!abi.contains("archs") || !abi.contains("torch-cuda")) return {};
  // Another CUDA may have dropped them.
  if (Version::parse(abi.at("torch-cuda")).major != torch_cuda(machine).major) return {};
  Archs archs = parse_archs_if_any(abi.at("archs"));
  const Archs gpus = visible_archs(machine.driver);
  if (archs == gpus || archs == default_archs()) return {};
  for (const Arch& gpu : gpus) {
    const auto is_native = [&](const Arch& arch) { return Arch{arch.capability, arch.suffix}.runs_on(gpu.capability); };
    if (std::none_of(archs.begin(), archs.end(), is_native)) archs.push_back(gpu);
  }
  return merged(archs);
}

}  // namespace

std::string source_to_rebuild(const CheckedModule& module) {
  if (module.target) return module.target->source;
  const Copy& copy = module.copy;
  const Strings parts = split(copy.distribution, " +");
  const KnownPackages& known = known_packages();
  const std::string name = parts.empty() ? "" : normal_name(parts[0]);
  const bool is_wheel = Release{"", copy.source}.is_wheel();
  if (copy.kind != Copy::Kind::kInstalled || (is_wheel && !known.wheels.contains(name))) return "";
  if (is_wheel && !known.sources_named(name).empty()) return known.sources_named(name)[0].url;
  if (!is_wheel && !copy.source.empty())
    return !copy.source.starts_with('/') || (is_archive(copy.source) && is_file(copy.source)) ? copy.source : "";
  if (parts.size() < 2 || !has(Strings{"pip", "uv"}, copy.installer)) return "";
  // Of the well-known ones, only some have their sources on an index.
  const bool has_no_sdist = !known.sources_named(name).empty() || known.is_on_index(name);
  return has_no_sdist && !has(known.extensions_on_index, name) ? "" : name + "==" + parts[1];
}

Rebuild plan_rebuild(const CheckedModule& module, const std::optional<ArchRequest>& archs, const Machine& machine) {
  Rebuild rebuild{source_to_rebuild(module), machine.python.executable};
  rebuild.switches = module.switches;
  if (module.target) rebuild.arguments = module.target->arguments;
  std::erase_if(rebuild.switches, [](const auto& entry) { return env_var_if_set(entry.first).has_value(); });
  const FingerprintPart provenance = module.fingerprint ? module.fingerprint->provenance : FingerprintPart{};
  rebuild.full_headers = provenance.contains("option --full-headers");
  rebuild.no_repair = provenance.contains("option --no-repair");
  rebuild.line_info = provenance.contains("option --line-info");
  // Where a copy lies outside the environment, the new one has to go there to win. An install beats an editable one,
  // and leaves another project's folder alone.
  const Copy& copy = module.copy;
  const bool is_foreign = copy.kind == Copy::Kind::kEditable && !is_within(copy.file, module.target->folder);
  if (!copy.file.empty() && copy.kind != Copy::Kind::kInstalled && !is_foreign) {
    rebuild.out = copy.built_in.empty() ? import_root(copy.file, module.name()) : copy.built_in;
  }
  const auto lacks_code = [](const Finding& each) { return each.id == "no-kernel-image" || each.id == "ptx-too-new"; };
  if (archs && archs->is_named()) {
    rebuild.archs = archs;
  } else if (archs && std::any_of(module.findings.begin(), module.findings.end(), lacks_code)) {
    // TORCH_CUDA_ARCH_LIST would give the same again.
    rebuild.archs = ArchRequest{{"native", {Origin::Kind::kNamed, "the visible GPUs"}}, {{}, true}};
  } else if (const Archs kept = archs ? Archs{} : archs_to_keep(module, machine); !kept.empty()) {
    rebuild.archs = ArchRequest::of(kept, "the earlier build");
  }
  return rebuild;
}

bool is_cured_by_rebuilding(const Finding& finding) {
  return !has(Strings{"not-checked", "torch-cpu-only", "driver-too-old", "silent-jit-build", "library-missing"},
              finding.id);
}

}  // namespace cuext
