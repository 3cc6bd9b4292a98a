// Where in a C++ or CUDA file things are used, and whether an #if may switch that place off.
#pragma once

#include <map>
#include <set>

#include "probes/util/text.hpp"

namespace cuext {

struct Use {
  int line = 0;
  bool conditional = false;  // under an #if other than the include guard, or in a macro that may go unused
};

/// Of several uses of one thing, the first that is not conditional is kept.
void keep_use(std::map<std::string, Use>& uses, std::string_view name, const Use& use);

struct SourceUses {
  std::map<std::string, Use> includes;
  std::set<std::string> macros;  // that the file defines
};

SourceUses find_uses(std::string_view text);

}  // namespace cuext
