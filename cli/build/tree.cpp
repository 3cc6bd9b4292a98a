#include "cli/build/tree.hpp"

#include <list>
#include <set>

#include "cli/targets/fetched_sources.hpp"
#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"

namespace cuext {

Tree assemble(const Recipe& recipe, const std::vector<BuiltModule>& modules, const std::string& source,
              const std::string& wheel_tag, const fs::path& root) {
  Tree tree{root, recipe.stem, {}, {}};
  Receipt& receipt = tree.receipt;
  receipt.name = recipe.name;
  receipt.files = recipe.payload;
  for (size_t i = 0; i < modules.size(); ++i) {
    const Extension& extension = recipe.extensions.at(i);
    receipt.modules.push_back(extension.name);
    receipt.files[extension.file] = modules[i].binary;
    tree.binaries.push_back(extension.file);
    if (!extension.in_place.empty()) tree.in_place[extension.file] = extension.in_place;
  }
  for (const auto& [file, blob] : receipt.files) {
    replace_with_copy(blob_path(blob), root / file);
    const bool executable = has(recipe.executables, file) || has(tree.binaries, file);
    fs::permissions(root / file, static_cast<fs::perms>(executable ? 0755 : 0644));
  }
  const std::string wheel_file = tree.dist_info() + "/WHEEL";
  write_file(root / wheel_file,
             fmt::format("Wheel-Version: 1.0\nGenerator: cuext\nRoot-Is-Purelib: false\nTag: {}\n", wheel_tag));
  receipt.files[wheel_file] = sha256_file(root / wheel_file);
  set_source(tree, source);
  return tree;
}

std::string wheel_tag(const Recipe& recipe, const Python& python, const std::string& platform) {
  const size_t dash = python.wheel_tag.rfind('-');
  return fmt::format("{}-{}", recipe.tag.empty() ? python.wheel_tag.substr(0, dash) : recipe.tag,
                     platform.empty() ? python.wheel_tag.substr(dash + 1) : platform);
}

std::optional<fs::path> project_of(const Tree& tree) {
  const fs::path source = tree.receipt.source;
  return source.is_absolute() ? std::optional(real_path(source)) : std::nullopt;
}

void set_source(Tree& tree, const std::string& source) {
  tree.receipt.source = source;
  tree.receipt.origin = origin_of(source);
  write_file(tree.root / tree.receipt_file(), to_text(tree.receipt, 2) + "\n");
}

}  // namespace cuext
