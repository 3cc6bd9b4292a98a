#include "cli/wheel/journal.hpp"

#include "probes/support/hash.hpp"

namespace cuext {

Journal::Journal(const fs::path& folder, const std::string& name)
    : file_(folder / fmt::format(".cuext-unfinished-{}", sha256(name).substr(0, 16))),
      unfinished_(read_as<std::vector<Receipt>>(read_json(file_)).value_or(std::vector<Receipt>{})) {}

void Journal::begin(const std::vector<Receipt>& affected) const {
  std::vector<Receipt> all = unfinished_;
  for (const Receipt& receipt : affected) {
    if (!has(all, receipt)) all.push_back(receipt);
  }
  write_json(file_, all);
}

void Journal::finish() const {
  std::error_code ignored;
  fs::remove(file_, ignored);
}

}  // namespace cuext
