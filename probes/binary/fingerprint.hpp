// The list of what a module was built from. Its text travels in the binary; docs/reference/formats.md defines it.
#pragma once

#include <map>

#include "probes/util/text.hpp"

namespace cuext {

using FingerprintPart = std::map<std::string, std::string>;

/// The key of the provenance that marks a wheel's module, which serves every patch release of its torch.
constexpr const char* kForWheel = "wheel";

/// The key of the ABI part that marks a module which keeps to torch's stable interface.
constexpr const char* kStableAbi = "stable-abi";

struct Fingerprint {
  static constexpr int kFormat = 1;

  FingerprintPart sources;     // the SHA-256 of each file, by its path relative to the project
  FingerprintPart abi;         // what the process that loads the module must match
  FingerprintPart provenance;  // how it was compiled

  /// True if the project built it by its own means, such as CMake.
  bool is_external() const { return provenance.contains("build"); }
  /// True if it serves other releases of torch too, as far as they have its symbols.
  bool has_stable_abi() const { return abi.contains(kStableAbi); }

  std::string text() const;
  /// Throws std::invalid_argument, saying what is wrong with the text.
  static Fingerprint parse(std::string_view text);
};

}  // namespace cuext
