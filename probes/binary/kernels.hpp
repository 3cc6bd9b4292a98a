// The names of GPU kernels.
#pragma once

#include <set>

#include "probes/support/text.hpp"

namespace cuext {

/// The symbols of the kernels in those parts of a library's GPU code that are not compressed.
std::set<std::string> kernel_symbols(const fs::path& library);

/// "ns::fill<float>" for "void ns::fill<float>(float*, int)".
std::string function_name(std::string_view signature);

/// What the symbols of all instances of a kernel have in common: "4fill" for any ns::fill<T>.
std::string symbol_stem(const std::string& symbol);

}  // namespace cuext
