#include "probes/binary/fingerprint.hpp"

#include <stdexcept>

namespace cuext {
namespace {

constexpr std::string_view kHeading = "cuext-fingerprint ";

std::string escape(const std::string& field) {
  return replace_all(replace_all(replace_all(field, "%", "%25"), "\t", "%09"), "\n", "%0A");
}

std::string unescape(const std::string& field) {
  return replace_all(replace_all(replace_all(field, "%0A", "\n"), "%09", "\t"), "%25", "%");
}

}  // namespace

std::string Fingerprint::text() const {
  Strings lines;
  for (const auto& [name, part] : {std::pair{"abi", &abi}, {"provenance", &provenance}, {"source", &sources}}) {
    for (const auto& [key, value] : *part)
      lines.push_back(fmt::format("{}\t{}\t{}\n", name, escape(key), escape(value)));
  }
  std::sort(lines.begin(), lines.end());
  return fmt::format("{}{}\n{}", kHeading, kFormat, join(lines, ""));
}

Fingerprint Fingerprint::parse(std::string_view text) {
  const Strings lines = split(text, "\n");
  const std::optional<long> format =
      text.starts_with(kHeading) ? parse_number(lines[0].substr(kHeading.size())) : std::nullopt;
  if (!format || !text.ends_with('\n')) throw std::invalid_argument("its fingerprint is damaged");
  if (*format != kFormat) {
    throw std::invalid_argument(fmt::format("its fingerprint has format {}, from a newer cuext", *format));
  }
  Fingerprint fingerprint;
  const std::map<std::string, FingerprintPart*> parts = {
      {"abi", &fingerprint.abi}, {"provenance", &fingerprint.provenance}, {"source", &fingerprint.sources}};
  for (size_t i = 1; i < lines.size(); ++i) {
    Strings fields = split(lines[i], "\t");
    if (fields.size() == 2) fields.emplace_back();
    if (fields.size() != 3 || !parts.contains(fields[0])) {
      throw std::invalid_argument(fmt::format("line {} of its fingerprint is damaged", i + 1));
    }
    (*parts.at(fields[0]))[unescape(fields[1])] = unescape(fields[2]);
  }
  return fingerprint;
}

}  // namespace cuext
