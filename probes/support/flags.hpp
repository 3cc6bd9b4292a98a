// Editing compiler command lines.
#pragma once

#include "probes/support/text.hpp"

namespace cuext {

/// Removes each "NAME=VALUE", "NAME VALUE" in one word, and NAME followed by VALUE. Returns the values in order.
Strings take_option(Strings& flags, const Strings& names);

}  // namespace cuext
