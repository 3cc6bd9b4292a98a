// A wheel's name, and the version and requirements that tie it to one torch.
#pragma once

#include "probes/machine/torch.hpp"

namespace cuext {

/// A distribution's name as a wheel's name has it: in lower case, with underscores.
std::string wheel_spelling(std::string_view name);

/// The label of its torch in a version, as "cu130torch2.11"; empty if it has none.
std::string label_in(const std::string& version);

/// Adds the label to the local part of a version, or of a stem such as "name-1.0".
std::string with_label(const std::string& version, const Torch& torch);
/// "cu130" or "cpu".
std::string torch_variant(const Torch& torch);

/// The values of METADATA's Requires-Dist fields that name torch.
Strings torch_requirements(const std::string& metadata);
/// METADATA with that version, requiring this minor release of torch instead of the `redundant` requirements.
std::string metadata_for(const std::string& metadata, const std::string& version, const Torch& torch,
                         const Strings& redundant);
/// The same for modules that keep to torch's stable ABI. The project's own range stays; without one, it starts here.
std::string stable_metadata_for(const std::string& metadata, const std::string& version, const Torch& torch);

}  // namespace cuext
