// The folder of the repository that `setup` is given.
#pragma once

#include "probes/platform/temporary.hpp"
#include "probes/util/text.hpp"

namespace cuext {

class Clone {
 public:
  /// A URL is cloned into the current folder as git would, unless it is there already; or if `is_temporary`, into one
  /// that goes with this object. Throws BadInput or Stop.
  Clone(const std::string& typed, bool is_temporary);

  fs::path folder;

 private:
  std::optional<TempFolder> scratch_;
};

}  // namespace cuext
