// A file's path as part of a URL.
#pragma once

#include <string>
#include <string_view>

namespace cuext {

/// Percent-encoded, but for the slashes.
std::string as_url(std::string_view path);
std::string unquote_url(std::string_view url);

}  // namespace cuext
