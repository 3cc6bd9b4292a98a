// Names that a preprocessed source uses before anything has declared them.
#pragma once

#include <functional>
#include <map>

#include "probes/util/text.hpp"

namespace cuext {

struct UndeclaredUse {
  std::string name;
  std::string file;
  int line = 0;
};

/// `headers` has the header of each name, which is bare or has its innermost namespace: "FLT_MAX", "thrust::sort".
/// Gives the first use for each header that is lacking. Only uses in files that `is_own` accepts count.
std::vector<UndeclaredUse> undeclared_uses(std::string_view preprocessed,
                                           const std::map<std::string, std::string>& headers,
                                           const std::function<bool(const std::string&)>& is_own);

}  // namespace cuext
