// Comparing a fingerprint with today's sources and torch.
#pragma once

#include "cli/report/finding.hpp"
#include "probes/binary/fingerprint.hpp"

namespace cuext {

/// `now` has today's hash of each source that the fingerprint lists, empty for one that is gone.
std::optional<Finding> compare_sources(const std::string& module, const Fingerprint& built, const FingerprintPart& now);
std::optional<Finding> compare_abi(const std::string& module, const Fingerprint& built, const FingerprintPart& now);

}  // namespace cuext
