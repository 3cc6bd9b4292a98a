#include "probes/support/embedded.hpp"

#include <stdexcept>

#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"

namespace cuext {

std::string_view embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == name) return file.content;
  }
  throw std::logic_error(fmt::format("{} is not embedded", name));
}

fs::path unpack_embedded(const std::string& folder) {
  std::vector<EmbeddedFile> files;
  Key key;
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.name.starts_with(folder + "/")) continue;
    files.push_back(file);
    key.add("name", file.name).add("content", file.content);
  }
  const fs::path root = cache_folder("embedded") / key.hex().substr(0, 16);
  for (const EmbeddedFile& file : files) {
    if (read_file(root / file.name) != file.content) write_file(root / file.name, file.content);
  }
  return root / folder;
}

}  // namespace cuext
