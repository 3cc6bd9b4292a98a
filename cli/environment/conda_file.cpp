#include "cli/environment/conda_file.hpp"

#include <yaml.h>

#include <span>

#include "probes/storage/input.hpp"

namespace cuext {
namespace {

class YamlDocument {
 public:
  YamlDocument(const std::string& text, const std::string& place) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
    const bool is_read = yaml_parser_load(&parser, &document_) != 0;
    const std::string problem = parser.problem != nullptr ? parser.problem : "it is not YAML";
    const size_t line = parser.error == YAML_READER_ERROR
                            ? std::ranges::count(std::string_view(text).substr(0, parser.problem_offset), '\n')
                            : parser.problem_mark.line;
    yaml_parser_delete(&parser);
    if (!is_read) refuse_line(fmt::format("{}:{}", place, line + 1), problem);
  }
  YamlDocument(const YamlDocument&) = delete;
  YamlDocument& operator=(const YamlDocument&) = delete;
  ~YamlDocument() { yaml_document_delete(&document_); }

  const yaml_node_t* root() { return yaml_document_get_root_node(&document_); }

  /// Null if `node` is no mapping, or lacks the key.
  const yaml_node_t* member(const yaml_node_t* node, const std::string& key) {
    if (node == nullptr || node->type != YAML_MAPPING_NODE) return nullptr;
    for (const yaml_node_pair_t& pair : std::span(node->data.mapping.pairs.start, node->data.mapping.pairs.top)) {
      if (text_of(yaml_document_get_node(&document_, pair.key)) == key)
        return yaml_document_get_node(&document_, pair.value);
    }
    return nullptr;
  }

  std::vector<const yaml_node_t*> items(const yaml_node_t* node) {
    std::vector<const yaml_node_t*> found;
    if (node->type != YAML_SEQUENCE_NODE) return found;
    for (const yaml_node_item_t item : std::span(node->data.sequence.items.start, node->data.sequence.items.top))
      found.push_back(yaml_document_get_node(&document_, item));
    return found;
  }

  static std::optional<std::string> text_of(const yaml_node_t* node) {
    if (node->type != YAML_SCALAR_NODE) return std::nullopt;
    return std::string(reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length);
  }

 private:
  yaml_document_t document_{};
};

}  // namespace

bool read_conda_file(const fs::path& file, const std::string& place, RequirementsReader& reader) {
  std::string text;
  try {
    text = read_input(file, kLargestConfig);
  } catch (const std::invalid_argument& problem) {
    refuse_line(place, problem.what());
  }
  if (!contains(text, "dependencies")) return false;
  YamlDocument yaml(text, place);
  const yaml_node_t* dependencies = yaml.member(yaml.root(), "dependencies");
  if (dependencies == nullptr) return false;
  reader.files.push_back(file);
  const auto line_of = [&](const yaml_node_t* node) { return fmt::format("{}:{}", place, node->start_mark.line + 1); };
  const auto list_in = [&](const yaml_node_t* node) {
    if (node->type != YAML_SEQUENCE_NODE && YamlDocument::text_of(node) != "")
      refuse_line(line_of(node), "a list is needed here, with a dash and a space before each package");
    return yaml.items(node);
  };
  const auto package_in = [&](const yaml_node_t* node) {
    if (node->type != YAML_SCALAR_NODE) refuse_line(line_of(node), "this is no package");
    return *YamlDocument::text_of(node);
  };
  for (const yaml_node_t* item : list_in(dependencies)) {
    if (const yaml_node_t* for_pip = yaml.member(item, "pip")) {
      for (const yaml_node_t* line : list_in(for_pip))
        reader.read_line(package_in(line), line_of(line), file.parent_path());
      continue;
    }
    const std::string package = package_in(item);
    const auto spec = read_conda_spec(package.substr(0, package.find('[')));
    if (!spec && !package.empty()) refuse_line(line_of(item), fmt::format("'{}' is no package of conda's", package));
    if (spec)
      reader.found.wanted.push_back({.text = spec->first + spec->second, .place = line_of(item), .is_for_conda = true});
  }
  return true;
}

}  // namespace cuext
