// A toolkit from Debian's or Ubuntu's packages: downloaded by apt without root, and unpacked in NVIDIA's layout.
#pragma once

#include "cli/toolchain/download.hpp"
#include "probes/machine/packages.hpp"

namespace cuext {

/// The toolkit that this machine's apt can download; null if there is none.
const AptToolkit* apt_toolkit_for(const Host& host);

/// `packages` are names, or NAME=VERSION. Returns exactly what it unpacked into `folder`, in the second form. apt works
/// on lists of its own, so the system's sources, lists and packages stay as they are. Throws Stop.
Strings from_apt_toolkit(const Host& host, const Downloader& downloader, const fs::path& folder,
                         const Strings& packages);

}  // namespace cuext
