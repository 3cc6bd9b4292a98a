#include "probes/support/version.hpp"

#include <fmt/format.h>

#include <charconv>

namespace cuext {

Version Version::parse(std::string_view text) {
  Version version;
  const char* at = text.data();
  const char* const end = at + text.size();
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    at = std::from_chars(at, end, *part).ptr;
    if (at == end || *at != '.') break;
    ++at;
  }
  return version;
}

std::string Version::str() const { return fmt::format("{}.{}.{}", major, minor, patch); }

std::string Version::release() const { return fmt::format("{}.{}", major, minor); }

}  // namespace cuext
