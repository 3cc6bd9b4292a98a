#include "probes/project/source_scan.hpp"

#include "probes/project/lexer.hpp"
#include "probes/support/files.hpp"

namespace cuext {
namespace {

Strings scan(std::string_view text, SourceNames& into) {
  Strings includes;
  Lexer lexer(text);
  std::string_view previous;
  std::string_view before_previous;
  for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
    if (previous == "#" && token == "include") {
      if (const std::string_view name = lexer.header_name(); !name.empty()) includes.emplace_back(name);
    } else if (is_word(token[0]) && !is_digit(token[0]) && previous != "." && previous != "->") {
      into.names.emplace(token);
      if (previous == "::") into.qualified.insert(fmt::format("{}::{}", before_previous, token));
    }
    before_previous = previous;
    previous = token;
  }
  into.includes.insert(includes.begin(), includes.end());
  return includes;
}

}  // namespace

void scan_text(std::string_view text, SourceNames& into) { scan(text, into); }

std::string tidy_path(const fs::path& root, const fs::path& path) {
  const fs::path tidy = path.lexically_normal();
  return tidy == path || same_file(root / tidy, root / path) ? tidy : path;
}

SourceNames scan_sources(const fs::path& root, const Strings& files, const Strings& include_dirs) {
  SourceNames found;
  std::set<fs::path> visited;
  Strings pending = files;
  while (!pending.empty()) {
    const fs::path file = tidy_path(root, pending.back());
    pending.pop_back();
    if (!is_file(root / file) || !visited.insert(real_path(root / file)).second) continue;
    found.files.insert(file);
    for (const std::string& name : scan(read_file(root / file).value_or(""), found)) {
      pending.push_back(file.parent_path() / name);
      for (const std::string& folder : include_dirs) pending.push_back(fs::path(folder) / name);
    }
  }
  return found;
}

}  // namespace cuext
