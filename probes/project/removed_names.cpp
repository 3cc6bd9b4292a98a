#include "probes/project/removed_names.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

std::vector<RemovedName> read_removed_names(const PresetTable& file) {
  std::vector<RemovedName> names;
  for (const PresetTable& row : file.rows("removed")) {
    if (!row.has("to") && !row.has("value") && !row.has("advice")) row.fail("advice", "is missing");
    for (const std::string& each : row.has("each") ? row.texts("each") : Strings{""}) {
      const auto field = [&](const char* key) { return replace_all(row.optional_text(key), "$each", each); };
      for (const std::string& name : row.texts("names")) {
        names.push_back({replace_all(name, "$each", each), field("since"), field("to"), field("value"),
                         field("function"), field("advice"), row.number("positional"), row.texts("keywords")});
      }
    }
  }
  return names;
}

}  // namespace

const std::vector<RemovedName>& removed_names() {
  static const std::vector<RemovedName> names = load_preset("removed_python", read_removed_names);
  return names;
}

}  // namespace cuext
