#include "cli/repair/repair_rules.hpp"

#include "probes/storage/presets.hpp"

namespace cuext {
namespace {

RepairsPreset read_repairs_preset(const PresetTable& file) {
  RepairsPreset preset;
  for (const PresetTable& row : file.rows("implicit")) {
    row.require_source();
    preset.implicit_includes.push_back({row.texts("names"), row.texts("headers"), row.range("gcc"), row.range("nvcc")});
  }
  const PresetTable indirect = file.table("indirect");
  for (const std::string& header : indirect.keys())
    preset.implicit_includes.push_back({indirect.texts(header), {header}, {}, {}});
  for (const PresetTable& row : file.rows("prelude")) {
    row.require_source();
    preset.preludes.push_back({row.text("error"), row.text("name"), row.text("header")});
  }
  for (const PresetTable& row : file.rows("pybind11")) {
    row.require_source();
    preset.pybind11.push_back({row.range("python"), row.version("oldest")});
  }
  const PresetTable cub = file.table("cub");
  cub.require_source();
  preset.cub_local_symbols = cub.texts("local_symbols");
  return preset;
}

}  // namespace

const RepairsPreset& repairs_preset() {
  static const RepairsPreset preset = load_preset("repairs", read_repairs_preset);
  return preset;
}

}  // namespace cuext
