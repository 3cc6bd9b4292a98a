// JSON, the form in which data passes between processes and rests in the cache; and TOML, read as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "probes/support/text.hpp"

/// Lets a plain struct convert to and from Json by its member names.
#define CUEXT_JSON(...) NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(__VA_ARGS__)

namespace cuext {

using Json = nlohmann::json;

/// Never throws: bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json, int indent = -1);
void write_json(const fs::path& path, const Json& json);
/// Null if the file is missing or is not JSON.
Json read_json(const fs::path& path);
/// Throws std::invalid_argument, naming the line.
Json parse_toml(std::string_view text);

/// Nothing if `json` does not have the shape of a T.
template <typename T>
std::optional<T> read_as(const Json& json) {
  try {
    return json.get<T>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace cuext
