// A built project laid out as in a wheel, and copying that to a folder.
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

/// Throws Stop if copy_out() would replace a file of the user's.
void check_out(const Tree& tree, const fs::path& folder);
/// Makes `folder` importable, and removes what an earlier build of the same project left there and this one lacks.
/// Nothing is replaced until all is copied, and the next call completes one that was killed.
void copy_out(const Tree& tree, const fs::path& folder);
/// Removes from `folder` those files of `earlier` that `tree` lacks, unless they were edited.
void remove_dropped(const Receipt& earlier, const Tree& tree, const fs::path& folder);

}  // namespace cuext
