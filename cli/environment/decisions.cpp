#include "cli/environment/decisions.hpp"

#include "probes/platform/files.hpp"

namespace cuext {

Decisions Decisions::load(const fs::path& prefix) {
  return read_as<Decisions>(read_json(prefix / kDecisionsName)).value_or(Decisions{});
}

void Decisions::save(const fs::path& prefix) const {
  Json json = *this;
  json["schema"] = 1;
  refresh_file(prefix / kDecisionsName, to_text(json, 2) + "\n");
}

}  // namespace cuext
