// Bytes that are too many to hold, or that have not all arrived.
#pragma once

#include <functional>
#include <system_error>

#include "probes/util/text.hpp"

namespace cuext {

using Sink = std::function<void(std::string_view)>;

/// Gives `sink` a file or a pipe, piece by piece; "-" is standard input. Throws Interrupted, as run() does.
std::error_code read_stream(const fs::path& file, const Sink& sink);

/// From standard input, which is a terminal. Throws Interrupted.
std::string read_typed_line();

}  // namespace cuext
