#include "cli/steps/delivery.hpp"

#include "cli/alias/rivals.hpp"
#include "cli/steps/full_disk.hpp"
#include "cli/verify/winner.hpp"
#include "cli/wheel/copy_out.hpp"
#include "cli/wheel/install.hpp"
#include "probes/support/cache.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/space.hpp"

namespace cuext {
namespace {

/// Warns where `import`, from here, would not reach what was just installed in `root`.
void check_reachable(const Tree& tree, const fs::path& root, const Python& python, Findings& findings) {
  const Strings folders = {fs::current_path()};
  for (const Lookup& lookup : locate_modules(python, {tree.receipt.modules, folders}).lookups) {
    const Winner winner = find_winner(lookup, folders);
    append(findings, winner.findings);
    const Strings& binaries = tree.binaries;
    const auto is_ours = [&](const std::string& file) { return sha256_file(root / file) == sha256_file(winner.file); };
    if (std::any_of(binaries.begin(), binaries.end(), is_ours)) continue;
    const fs::path& first = winner.file.empty() ? lookup.installed.package : winner.file;
    findings.push_back(
        warning("module-shadowed", fmt::format("{} is installed in {}, but Python finds {} first", lookup.name, root,
                                               first.empty() ? "something else" : first)));
  }
}

/// A delivery that ran out of room would leave new files among old ones, so it does not start.
void check_room(const Tree& tree, const fs::path& folder, const std::string& advice) {
  const FileHashes& files = tree.receipt.files;
  const auto is_there = [&](const auto& file) {
    return !tree.is_importable(file.first) || sha256_file(folder / file.first) == file.second;
  };
  std::uintmax_t bytes = 0;
  for (const auto& file : files) {  // a script also gets its bytecode
    std::error_code absent;
    const std::uintmax_t size = fs::file_size(tree.root / file.first, absent);
    if (!absent) bytes += size * (file.first.ends_with(".py") ? 3 : 1);
  }
  try {
    require_space(folder, bytes, 2 * files.size());
  } catch (const fs::filesystem_error&) {
    if (!std::all_of(files.begin(), files.end(), is_there)) throw Stop(full_disk(folder, advice));
  }
}

/// Makes --out absolute. Throws BadInput if it can't be written in.
void settle_out(Options& options) {
  fs::path existing = real_path(*options.out);
  options.out = existing.has_filename() ? existing : existing.parent_path();
  while (!is_folder(existing) && !is_file(existing)) existing = existing.parent_path();
  if (is_file(existing) || !ensure_writable_folder(existing)) {
    throw BadInput(error("io-error", fmt::format("--out: can't write in {}", existing))
                       .with_fix("Give --out a folder that you can write in."));
  }
}

}  // namespace

void check_destination(Options& options, const Python& python) {
  if (options.install) check_installable(python);
  if (options.out) settle_out(options);
  if (options.portable) return;
  for (const auto& entry : options.aliases) check_alias_room(entry.second, options.out, options.install, python);
}

fs::path deliver(const Tree& tree, const Options& options, const Python& python, Findings& findings) {
  if (options.out) check_room(tree, *options.out, kMoveOut);
  if (options.install && !python.install_dirs.empty()) check_room(tree, python.install_dirs[0], "use --out");
  if (options.out) copy_out(tree, *options.out);
  if (options.install) {
    fs::path root = install(tree, python);
    check_reachable(tree, root, python, findings);
    return root;
  }
  if (options.out) return *options.out;
  fs::path kept = cache_folder("trees") / sha256(to_text(tree.receipt)).substr(0, 16);
  copy_out(tree, kept);
  mark_used(kept);
  return kept;
}

}  // namespace cuext
