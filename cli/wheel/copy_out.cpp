#include "cli/wheel/copy_out.hpp"

#include <list>
#include <set>

#include "cli/wheel/journal.hpp"
#include "probes/support/files.hpp"
#include "probes/support/hash.hpp"
#include "probes/support/temporary.hpp"

namespace cuext {
namespace {

/// Those that did not finish have no file.
std::vector<FoundReceipt> earlier_builds(const Tree& tree, const fs::path& folder, const Journal& journal) {
  std::vector<FoundReceipt> found = find_receipts({folder});
  std::erase_if(found, [&](const FoundReceipt& other) { return other.receipt.name != tree.receipt.name; });
  for (const Receipt& receipt : journal.unfinished()) found.push_back({{}, receipt});
  return found;
}

/// Removes the copies that a killed delivery did not get to rename.
void sweep_after(const Journal& journal, const fs::path& folder) {
  std::set<fs::path> parents;
  for (const Receipt& receipt : journal.unfinished()) {
    for (const auto& entry : receipt.files) parents.insert((folder / entry.first).parent_path());
  }
  for (const fs::path& parent : parents) sweep_temporaries(parent);
}

/// Copies each of `files` to beside its place in `folder`. A failure leaves no trace.
std::list<PendingFile> copy_beside(const Tree& tree, const Strings& files, const fs::path& folder,
                                   const Journal& journal) {
  std::list<PendingFile> copies;
  Strings in_new_folders;
  std::copy_if(files.begin(), files.end(), std::back_inserter(in_new_folders),
               [&](const std::string& file) { return !is_folder((folder / file).parent_path()); });
  try {
    for (const std::string& file : files) copies.emplace_back(folder / file).copy(tree.root / file);
  } catch (const fs::filesystem_error&) {
    copies.clear();
    for (const std::string& file : in_new_folders) remove_under(folder, folder / file);
    if (journal.unfinished().empty()) journal.finish();
    throw;
  }
  return copies;
}

}  // namespace

void check_out(const Tree& tree, const fs::path& folder) {
  const std::vector<FoundReceipt> earlier = earlier_builds(tree, folder, Journal(folder, tree.receipt.name));
  for (const auto& entry : tree.receipt.files) {
    const std::string& file = entry.first;
    if (!tree.is_importable(file) || !fs::exists(folder / file)) continue;
    const std::string present = sha256_file(folder / file);
    const bool ours = std::any_of(earlier.begin(), earlier.end(), [&](const FoundReceipt& build) {
      return build.receipt.files.contains(file) && build.receipt.files.at(file) == present;
    });
    const bool replaceable = is_file(folder / file) && (has(tree.binaries, file) || file.starts_with(tree.dist_info()));
    if (present != entry.second && !ours && !replaceable) {
      throw Stop(error("output-conflict", fmt::format("{} differs from the project's {}", folder / file, file)));
    }
  }
}

void copy_out(const Tree& tree, const fs::path& folder) {
  const PassingLock lock(folder / kDestinationLock);
  const Journal journal(folder, tree.receipt.name);
  const std::vector<FoundReceipt> earlier = earlier_builds(tree, folder, journal);
  // A file that was already there, as a source is under `--out .`, stays the user's: the receipt does not claim it.
  Receipt receipt = tree.receipt;
  Strings changed;
  for (const auto& entry : tree.receipt.files) {
    const std::string& file = entry.first;
    const bool claimed = std::any_of(earlier.begin(), earlier.end(),
                                     [&](const FoundReceipt& build) { return build.receipt.files.contains(file); });
    if (tree.is_importable(file) && sha256_file(folder / file) != entry.second) {
      changed.push_back(file);
    } else if (!claimed) {
      receipt.files.erase(file);
    }
  }
  sweep_after(journal, folder);
  if (!changed.empty()) journal.begin({receipt});
  for (PendingFile& copy : copy_beside(tree, changed, folder, journal)) copy.commit();
  const fs::path receipt_file = folder / tree.receipt_file();
  for (const FoundReceipt& build : earlier) {
    if (build.receipt.source != receipt.source) continue;  // another project that happens to have this name
    remove_dropped(build.receipt, tree, folder);
    if (!build.file.empty() && build.file != receipt_file) remove_under(folder, build.file);
  }
  write_file(receipt_file, to_text(receipt, 2) + "\n");
  journal.finish();
}

void remove_dropped(const Receipt& earlier, const Tree& tree, const fs::path& folder) {
  for (const auto& [file, hash] : earlier.files) {
    if (tree.receipt.files.contains(file)) continue;
    const fs::path path = (folder / file).lexically_normal();
    // One that is gone may have left its folder, if cuext was killed in between.
    if (sha256_file(path) == hash || !fs::exists(fs::symlink_status(path))) remove_under(folder, path);
  }
}

}  // namespace cuext
