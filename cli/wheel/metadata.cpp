#include "cli/wheel/metadata.hpp"

#include "probes/support/pattern.hpp"

namespace cuext {
namespace {

/// "cu130torch2.11".
std::string torch_label(const Torch& torch) {
  const std::string cuda = replace_all(Version::parse(torch.cuda).release(), ".", "");
  return fmt::format("{}torch{}", torch.cuda.empty() ? "cpu" : "cu" + cuda, Version::parse(torch.version).release());
}

}  // namespace

std::string wheel_spelling(std::string_view name) { return join(split(lower(name), "-_."), "_"); }

std::string label_in(const std::string& version) {
  const Strings found = Pattern(R"(\+(?:.*\.)?((?:cu\d+|cpu)torch\d+\.\d+))").groups(version);
  return found.empty() ? "" : found[0];
}

std::string with_label(const std::string& version, const Torch& torch) {
  if (label_in(version) == torch_label(torch)) return version;
  return version + (contains(version, "+") ? "." : "+") + torch_label(torch);
}

std::string metadata_for(const std::string& metadata, const std::string& version, const Torch& torch) {
  const size_t body = std::min(metadata.find("\n\n"), metadata.size());
  const Pattern any_torch(R"(^Requires-Dist: *torch *([^\w.;-][^;]*)?$)", Pattern::Style::kAnyCase);
  Strings fields;
  for (const std::string& field : split(std::string_view(metadata).substr(0, body), "\n")) {
    if (!any_torch.is_in(field)) fields.push_back(field.starts_with("Version:") ? "Version: " + version : field);
  }
  fields.push_back(fmt::format("Requires-Dist: torch=={}.*", Version::parse(torch.version).release()));
  return join(fields, "\n") + (body < metadata.size() ? metadata.substr(body) : "\n");
}

}  // namespace cuext
