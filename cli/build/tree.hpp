// A built project laid out as in a wheel.
#pragma once

#include "cli/compile/jobs.hpp"
#include "probes/installed/receipt.hpp"

namespace cuext {

/// That of a wheel with no binary.
constexpr const char* kPureTag = "py3-none-any";

struct Tree {
  fs::path root;
  std::string stem;  // "name-version"
  Strings binaries;  // the file of each of the receipt's modules
  Receipt receipt;
  std::map<std::string, std::string> in_place{};  // where each of `binaries` belongs in the project, if that is known

  std::string dist_info() const { return stem + ".dist-info"; }
  std::string receipt_file() const { return dist_info() + "/" + kReceiptName; }
  /// Scripts and data files are not: an installer puts them elsewhere.
  bool is_importable(const std::string& file) const { return !file.starts_with(stem + ".data/"); }
  bool is_code(const std::string& file) const { return is_importable(file) && !file.starts_with(dist_info() + "/"); }
};

/// `modules` are those of `recipe.extensions`, in order. `source` is what the receipt will name.
Tree assemble(const Recipe& recipe, const std::vector<BuiltModule>& modules, const std::string& source,
              const std::string& wheel_tag, const fs::path& root);

/// "cp311-cp311-linux_x86_64", with the project's own tags for Python, and with `platform` if that is given.
std::string wheel_tag(const Recipe& recipe, const Python& python, const std::string& platform = "");

/// The real path of its project; nothing for a bundled extension or an alias.
std::optional<fs::path> project_of(const Tree& tree);

/// Makes the receipt name another project.
void set_source(Tree& tree, const std::string& source);

}  // namespace cuext
