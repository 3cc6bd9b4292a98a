// Whether a module keeps to the part of torch that stays the same from release to release.
#pragma once

#include <vector>

#include "probes/binary/fingerprint.hpp"
#include "probes/util/text.hpp"

namespace cuext {

/// True if `libraries` take nothing from torch's C++ interface, and show that this is meant: they use its stable C
/// interface, or the module is for Python's.
bool keeps_to_stable_abi(const Fingerprint& module, const std::vector<fs::path>& libraries);

}  // namespace cuext
