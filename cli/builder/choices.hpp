// The user's choices about how to build.
#pragma once

#include "probes/support/json.hpp"

namespace cuext {

struct BuildChoices {
  bool full_headers = false;
  bool repair = true;
  fs::path launcher;  // ccache or the like; empty for none
};
CUEXT_JSON(BuildChoices, full_headers, repair, launcher)

}  // namespace cuext
