#include "cli/compile/bindings.hpp"

#include "cli/compile/host_only.hpp"
#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

BindingsPreset read_bindings_preset(const PresetTable& file) {
  BindingsPreset preset{file.texts("marks"), file.texts("unless_names"), file.texts("unless_flags"), {}};
  const PresetTable replacements = file.table("replacements");
  for (const std::string& flag : replacements.keys()) preset.replacements[flag] = replacements.text(flag);
  return preset;
}

}  // namespace

const BindingsPreset& bindings_preset() {
  static const BindingsPreset preset = load_preset("bindings", read_bindings_preset);
  return preset;
}

std::optional<CompileJob> as_bindings_job(CompileJob job, const SourceNames& names) {
  const BindingsPreset& preset = bindings_preset();
  if (job.is_cuda() || !names.mentions(preset.marks) || names.mentions(preset.unless_names) ||
      !has_only_host_headers(names))
    return std::nullopt;
  std::string level;
  for (std::string& flag : job.flags) {
    if (matches_any(preset.unless_flags, flag)) return std::nullopt;
    if (flag.starts_with("-O")) level = flag;
    if (const auto lower = preset.replacements.find(flag); lower != preset.replacements.end()) flag = lower->second;
  }
  return preset.replacements.contains(level) ? std::optional(job) : std::nullopt;
}

}  // namespace cuext
