// A toolkit from NVIDIA's redistributable archives, or from a mirror of them.
#pragma once

#include "cli/findings/finding.hpp"
#include "cli/toolchain/download.hpp"

namespace cuext {

constexpr const char* kMirrorVariable = "CUEXT_CUDA_MIRROR";

/// The archives could not be had, so another source may serve. Archives that are wrong throw a plain Stop.
struct ArchivesUnreachable : Stop {
  using Stop::Stop;
};

struct ArchivesRequest {
  Version release;
  bool with_math = false;
  Strings locked{};  // if there are any, just these packages, with these very hashes
};

/// Returns exactly what it unpacked into `folder`, each as COMPONENT-VERSION-SHA256.
Strings from_redistributables(const Machine& machine, const Downloader& downloader, const fs::path& folder,
                              const ArchivesRequest& request);

}  // namespace cuext
