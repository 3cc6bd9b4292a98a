// What the disk says of files without their being opened, quickly enough for a whole tree.
#pragma once

#include <cstdint>

#include "probes/util/text.hpp"

namespace cuext {

/// Of the entry itself, if that is a link. Times are in nanoseconds since 1970.
struct FileState {
  enum class Kind : std::uint32_t { kOther, kFile, kFolder, kLink };
  Kind kind = Kind::kOther;
  std::uint32_t permissions = 0;
  std::uint64_t size = 0;
  std::uint64_t identity = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;  // no program can set this one back; 0 if the answer may be out of date

  bool operator==(const FileState&) const = default;
};

struct FolderEntry {
  std::string name;
  FileState state;
};

// These ask a network disk's server, since another host may have edited a file a moment ago.
FileState file_state(const fs::path& path);
/// Sorted by name; none if the folder can't be read.
std::vector<FolderEntry> scan_folder(const std::string& folder);

/// Gives a file the time of modification that `state` has, where the disk can.
void restore_time(const fs::path& file, const FileState& state);

}  // namespace cuext
