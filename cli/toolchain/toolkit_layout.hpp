// Giving a fetched toolkit the folders and link names that torch's builder, CMake and linkers look for.
#pragma once

#include "probes/util/text.hpp"

namespace cuext {

/// Makes a relative link, unless there is something of that name or no `target`.
void link_if_absent(const fs::path& link, const fs::path& target);

/// Adds only what is missing.
void complete_layout(const fs::path& toolkit);

}  // namespace cuext
