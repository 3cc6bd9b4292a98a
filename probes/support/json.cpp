#include "probes/support/json.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "probes/support/files.hpp"

namespace cuext {

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void write_json(const fs::path& path, const Json& json) { write_file(path, to_text(json)); }

Json read_json(const fs::path& path) {
  Json json = Json::parse(read_file(path).value_or(""), nullptr, false);
  return json.is_discarded() ? Json() : json;
}

Json parse_toml(std::string_view text) {
  try {
    const toml::table table = toml::parse(text);
    std::ostringstream json;
    json << toml::json_formatter(table);
    return Json::parse(json.str());
  } catch (const toml::parse_error& error) {
    throw std::invalid_argument(fmt::format("line {}: {}", error.source().begin.line, error.description()));
  }
}

}  // namespace cuext
