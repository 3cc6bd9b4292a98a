#include "probes/project/gitmodules.hpp"

#include "probes/support/files.hpp"

namespace cuext {
namespace {

constexpr int kDeepestSubmodule = 5;

void add_empty_submodules(const fs::path& repository, int depth, std::vector<EmptySubmodule>& found) {
  for (const std::string& line : split(read_file(repository / ".gitmodules").value_or(""), "\r\n")) {
    if (lower(trim(line.substr(0, line.find('=')))) != "path") continue;
    const std::string name = replace_all(after(line, "=").value_or(""), "\"", "");
    const fs::path folder = (repository / name).lexically_normal();
    if (name.empty() || !is_within(folder, repository) || same_file(folder, repository)) continue;
    std::vector<fs::path> entries = list_folder(folder);
    std::erase(entries, folder / ".git");
    const bool has_git = fs::exists(repository / ".git");
    if (!entries.empty()) {
      if (depth > 1) add_empty_submodules(folder, depth - 1, found);
    } else if (is_folder(folder) || !has_git) {  // a clone makes the folder of each submodule that still exists
      found.push_back({folder, repository, has_git});
    }
  }
}

}  // namespace

std::vector<EmptySubmodule> empty_submodules(const fs::path& folder) {
  std::vector<EmptySubmodule> found;
  fs::path repository = folder;
  while (!is_file(repository / ".gitmodules") && !fs::exists(repository / ".git") && repository.has_relative_path()) {
    repository = repository.parent_path();
  }
  add_empty_submodules(repository, kDeepestSubmodule, found);
  return found;
}

}  // namespace cuext
