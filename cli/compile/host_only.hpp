// Giving a .cu file that holds no device code to the host compiler, which then parses it once instead of three times.
#pragma once

#include "cli/compile/jobs.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {

/// presets/host_only.toml, which describes the fields.
struct HostOnlyPreset {
  Strings device_marks;
  Strings host_headers;
  Strings shared_flags;
  Strings device_flags;
  Strings device_options;
};
const HostOnlyPreset& host_only_preset();

/// Whether it includes only the project's headers, the C++ library's and those that the preset lists.
bool has_only_host_headers(const SourceNames& names);

/// The job as the host compiler's; nothing if the source or a flag could mean something else there.
std::optional<CompileJob> as_host_job(const CompileJob& job, const SourceNames& names);

}  // namespace cuext
