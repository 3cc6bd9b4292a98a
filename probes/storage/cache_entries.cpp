#include "probes/storage/cache_entries.hpp"

#include "probes/storage/cache.hpp"
#include "probes/util/hash.hpp"
#include "probes/util/pattern.hpp"

namespace cuext {
namespace {

using EntryFiles = std::map<fs::path, std::string>;

/// No link is followed: it may lead to the user's own folders.
std::vector<fs::path> list_unlinked(const fs::path& folder) {
  std::error_code gone;
  return fs::is_symlink(folder, gone) ? std::vector<fs::path>{} : list_folder(folder);
}

void add_stand_ins(const fs::path& folder, EntryFiles& files) {
  for (const fs::path& entry : list_unlinked(folder)) {
    if (entry.extension() == ".h" || entry.extension() == ".cuh") files[entry] = "";
    add_stand_ins(entry, files);
  }
}

/// `list` is a JSON file whose `files` give a hash, or nothing, for paths from `folder`.
void add_listed(const fs::path& list, const fs::path& folder, EntryFiles& files) {
  const Json json = read_json(list);
  const auto listed =
      read_as<std::map<std::string, std::string>>(json.is_object() ? json.value("files", Json()) : json);
  if (!listed) return;
  for (const auto& [name, hash] : *listed) files[(folder / name).lexically_normal()] = hash;
  files[list] = "";
}

/// A project's staged copy, all of which is cuext's. It has too many files to list, so it states its size.
bool is_kept_copy(const fs::path& path) {
  static const Pattern name(R"(^copies/[0-9a-f]{64}$)");
  return name.is_in((path.parent_path().filename() / path.filename()).string()) && is_file(path / "bytes");
}

/// None if `path` is not named as cuext names an entry of its kind.
EntryFiles files_of_entry(const fs::path& path) {
  static const Pattern single(
      R"(^(blobs/[0-9a-f]{64}|logs/[0-9a-f]{16}\.log|locks/([a-z-]+-)?[0-9a-f]{64}|[a-z-]+/[0-9a-f]{64}\.json)$)");
  static const Pattern folder(R"(^((headers|trees)/[0-9a-f]{16}|eggs/\d+-\d+-\d+)$)");
  const fs::path kind = path.parent_path().filename();
  const std::string name = kind / path.filename();
  EntryFiles files;
  if (single.is_in(name)) files[path] = "";
  if (!folder.is_in(name)) return files;
  if (kind == "headers") add_stand_ins(path, files);
  if (kind == "eggs") add_listed(path / "unpacked.json", path, files);
  for (const fs::path& inner : kind == "trees" ? list_unlinked(path) : std::vector<fs::path>{}) {
    if (inner.extension() == ".dist-info") add_listed(inner / "cuext.json", path, files);
  }
  std::erase_if(files, [&](const auto& file) { return !is_within(real_path(file.first), real_path(path)); });
  return files;
}

}  // namespace

bool CacheEntry::remove() const {
  if (is_kept_copy(path)) {
    std::error_code error;
    try {  // moved first, or a build might take it half way
      const TempFolder bin(path.parent_path());
      fs::rename(path, bin.path() / "copy", error);
    } catch (const fs::filesystem_error&) {  // the disk is too full even for that
      fs::remove_all(path / "tree", error);
      fs::remove_all(path, error);
    }
    return !error;
  }
  for (const auto& [file, hash] : files) {
    if (hash.empty() || sha256_file(file) == hash) remove_under(path.parent_path(), file);
  }
  return files_of_entry(path).empty() || !fs::exists(path);
}

std::vector<CacheEntry> list_cache_entries() {
  std::vector<CacheEntry> entries;
  for (const fs::path& kind : list_folder(cache_folder(""))) {
    for (const fs::path& path : list_unlinked(kind)) {
      std::error_code gone;
      if (fs::is_symlink(path, gone)) continue;
      CacheEntry entry{path, fs::last_write_time(path, gone), 0, files_of_entry(path)};
      const bool is_copy = is_kept_copy(path);
      if (gone || (entry.files.empty() && !is_copy)) continue;
      if (is_copy) entry.bytes = std::strtoull(read_file(path / "bytes").value_or("").c_str(), nullptr, 10);
      for (const auto& file : entry.files) {
        const std::uintmax_t bytes = fs::file_size(file.first, gone);
        if (!gone) entry.bytes += bytes;
      }
      entries.push_back(std::move(entry));
    }
  }
  std::sort(entries.begin(), entries.end(), [](const CacheEntry& a, const CacheEntry& b) { return a.used < b.used; });
  return entries;
}

}  // namespace cuext
