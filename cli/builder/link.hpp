// Linking a module, with its fingerprint inside.
#pragma once

#include "cli/builder/jobs.hpp"
#include "probes/binary/notes.hpp"

namespace cuext {

/// `units` are the results of `job.units`, in order.
Fingerprint fingerprint_of(const ModuleJob& job, const std::vector<Compiled>& units);

/// An earlier link of the same objects, libraries and fingerprint.
std::optional<BuiltModule> find_linked(const ModuleJob& job, const std::vector<Compiled>& units);

/// Links in `folder`, and stores the result. Throws ToolFailure.
BuiltModule link(const ModuleJob& job, const std::vector<Compiled>& units, const fs::path& folder);

/// The blob of a linked module with one more note, added by the objcopy of `compiler`. Throws Stop.
std::string with_note(const std::string& blob, const NoteKind& kind, const std::string& text, const fs::path& compiler);

}  // namespace cuext
