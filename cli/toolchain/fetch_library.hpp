// Installing a system library into cuext's own folder, without root.
#pragma once

#include "cli/toolchain/download.hpp"
#include "cli/toolchain/libraries.hpp"

namespace cuext {

class LibraryFetcher {
 public:
  explicit LibraryFetcher(const Machine& machine) : machine_(machine) {}

  /// From conda-forge, else from the system's apt. Leaves alone one that is there. Throws Stop.
  Fetched fetch(const SystemLibrary& library);

 private:
  const Machine& machine_;
  std::optional<Downloader> downloader_;  // one for all, so that conda reads its index once
};

}  // namespace cuext
