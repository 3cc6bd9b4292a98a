#include "cli/package/metadata.hpp"

#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

/// "cu130torch2.11".
std::string torch_label(const Torch& torch) {
  return fmt::format("{}torch{}", torch_variant(torch), Version::parse(torch.version).release());
}

Strings metadata_fields(std::string_view metadata) { return split(metadata.substr(0, metadata.find("\n\n")), "\n"); }

/// Empty for any other field.
std::string torch_requirement_in(const std::string& field) {
  const Strings found = Pattern(R"(^Requires-Dist: *(torch *([^\w.-].*)?)$)", Pattern::Style::kAnyCase).groups(field);
  return found.empty() ? "" : found[0];
}

std::string with_fields(const std::string& metadata, const std::string& version, const Strings& redundant,
                        const std::string& requirement) {
  const size_t body = std::min(metadata.find("\n\n"), metadata.size());
  Strings fields;
  for (const std::string& field : metadata_fields(metadata)) {
    if (has(redundant, torch_requirement_in(field))) continue;
    fields.push_back(field.starts_with("Version:") ? "Version: " + version : field);
  }
  if (!requirement.empty()) fields.push_back("Requires-Dist: " + requirement);
  return join(fields, "\n") + (body < metadata.size() ? metadata.substr(body) : "\n");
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

std::string torch_variant(const Torch& torch) {
  return torch.cuda.empty() ? "cpu" : "cu" + replace_all(Version::parse(torch.cuda).release(), ".", "");
}

Strings torch_requirements(const std::string& metadata) {
  Strings requirements;
  for (const std::string& field : metadata_fields(metadata)) requirements.push_back(torch_requirement_in(field));
  std::erase(requirements, "");
  return requirements;
}

std::string metadata_for(const std::string& metadata, const std::string& version, const Torch& torch,
                         const Strings& redundant) {
  return with_fields(metadata, version, redundant, fmt::format("torch=={}.*", Version::parse(torch.version).release()));
}

std::string stable_metadata_for(const std::string& metadata, const std::string& version, const Torch& torch) {
  const Strings own = torch_requirements(metadata);
  const auto is_range = [](const std::string& each) { return Pattern("^[^;]*[<>=]").is_in(each); };
  const bool has_range = std::any_of(own.begin(), own.end(), is_range);
  return with_fields(metadata, version, {}, has_range ? "" : "torch>=" + Version::parse(torch.version).release());
}

}  // namespace cuext
