// A built project laid out as in a wheel.
#pragma once

#include "cli/builder/jobs.hpp"
#include "probes/binary/receipt.hpp"

namespace cuext {

/// That of a wheel with no binary.
constexpr const char* kPureTag = "py3-none-any";

struct Tree {
  fs::path root;
  std::string stem;  // "name-version"
  Strings binaries;  // those of the receipt's files that are modules
  Receipt receipt;

  std::string dist_info() const { return stem + ".dist-info"; }
  std::string receipt_file() const { return dist_info() + "/" + kReceiptName; }
  /// Scripts and data files are not: an installer puts them elsewhere.
  bool is_importable(const std::string& file) const { return !file.starts_with(stem + ".data/"); }
};

/// `modules` are those of `recipe.extensions`, in order. `source` is what the receipt will name.
Tree assemble(const Recipe& recipe, const std::vector<BuiltModule>& modules, const std::string& source,
              const std::string& wheel_tag, const fs::path& root);

/// Makes the receipt name another project.
void set_source(Tree& tree, const std::string& source);

}  // namespace cuext
