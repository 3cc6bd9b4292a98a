#include "cli/compile/host_only.hpp"

#include "cli/compile/gcc.hpp"
#include "cli/compile/nvcc.hpp"
#include "probes/machine/arch.hpp"
#include "probes/storage/presets.hpp"
#include "probes/util/compiler_args.hpp"

namespace cuext {
namespace {

HostOnlyPreset read_host_only_preset(const PresetTable& file) {
  return {file.texts("device_marks"), file.texts("host_headers"), file.texts("shared_flags"),
          file.texts("device_flags"), file.texts("device_options")};
}

bool is_host_code(const SourceNames& names) {
  // nvcc has a min and a max of its own, which win over those of std and treat NaN otherwise.
  const bool means_other_min = names.mentions({"namespace std"}) && names.mentions({"min", "max"});
  return !names.mentions(host_only_preset().device_marks) && !means_other_min && has_only_host_headers(names);
}

}  // namespace

const HostOnlyPreset& host_only_preset() {
  static const HostOnlyPreset preset = load_preset("host_only", read_host_only_preset);
  return preset;
}

bool has_only_host_headers(const SourceNames& names) {
  const Strings& headers = host_only_preset().host_headers;
  return std::all_of(names.foreign.begin(), names.foreign.end(), [&](const std::string& name) {
    const bool is_standard = !name.empty() && name.find_first_of("./") == std::string::npos;
    return is_standard || (matches_any(headers, name) && !name.ends_with(".cuh"));
  });
}

std::optional<CompileJob> as_host_job(const CompileJob& job, const SourceNames& names) {
  if (!job.is_cuda() || !is_host_code(names)) return std::nullopt;
  Strings given = job.flags;
  take_arch_flags(given);
  take_option(given, host_only_preset().device_options);
  CompileJob host = job;
  host.compiler = job.host_compiler;
  host.host_compiler.clear();
  host.flags = gcc::as_host_code();
  for (size_t i = 0; i < given.size(); ++i) {
    if (const std::optional<Strings> handed = nvcc::handed_to_host(given, i)) {
      append(host.flags, *handed);
    } else if (given[i] == "-Xptxas") {
      ++i;
    } else if (matches_any(host_only_preset().shared_flags, given[i]) && !contains(given[i], ",")) {
      host.flags.push_back(given[i]);
    } else if (!matches_any(host_only_preset().device_flags, given[i])) {
      return std::nullopt;
    }
  }
  return host;
}

}  // namespace cuext
