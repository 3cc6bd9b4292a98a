#include "probes/util/url_path.hpp"

#include <charconv>

#include <cctype>

#include "probes/util/text.hpp"

namespace cuext {

std::string as_url(std::string_view path) {
  std::string url;
  for (const unsigned char byte : path) {
    const bool is_safe = std::isalnum(byte) != 0 || contains("/._-~", std::string(1, static_cast<char>(byte)));
    url += is_safe ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return url;
}

std::string unquote_url(std::string_view url) {
  std::string text;
  for (size_t at = 0; at < url.size(); ++at) {
    const std::string_view digits = url.substr(at + 1, 2);
    unsigned byte = 0;
    const bool is_escape = url[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr == digits.data() + 2;
    text += is_escape ? static_cast<char>(byte) : url[at];
    at += is_escape ? 2 : 0;
  }
  return text;
}

}  // namespace cuext
