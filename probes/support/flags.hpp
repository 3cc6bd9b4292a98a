// The texts that compilers take and give: command lines and lists of dependencies.
#pragma once

#include "probes/support/text.hpp"

namespace cuext {

/// Removes each "NAME=VALUE", "NAME VALUE" in one word, and NAME followed by VALUE. Returns the values in order.
Strings take_option(Strings& flags, const Strings& names);

/// The prerequisites of the rule in a compiler's -MD output.
Strings parse_depfile(std::string_view text);

}  // namespace cuext
