#include "probes/platform/file_state.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace cuext {
namespace {

constexpr std::int64_t kNanosecondsInASecond = 1'000'000'000;

template <typename Time>
std::int64_t nanoseconds_of(const Time& time) {
  constexpr std::int64_t kFarthest = 9'000'000'000;  // seconds that still fit
  return std::clamp<std::int64_t>(time.tv_sec, -kFarthest, kFarthest) * kNanosecondsInASecond + time.tv_nsec;
}

FileState state_with_mode(unsigned mode) {
  using Kind = FileState::Kind;
  const Kind kind = S_ISREG(mode) ? Kind::kFile : S_ISDIR(mode) ? Kind::kFolder : S_ISLNK(mode) ? Kind::kLink : Kind{};
  return {.kind = kind, .permissions = mode & 07777};
}

FileState state_in(int folder, const char* name) {
#ifdef AT_STATX_FORCE_SYNC
  struct statx fresh {};
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &fresh) == 0) {
    FileState state = state_with_mode(fresh.stx_mode);
    state.size = fresh.stx_size;
    state.identity = fresh.stx_ino;
    state.modified = nanoseconds_of(fresh.stx_mtime);
    state.changed = (fresh.stx_mask & STATX_CTIME) != 0 ? nanoseconds_of(fresh.stx_ctime) : 0;
    return state;
  }
#endif
  // Without statx, it is the opening of a file that asks the server.
  struct stat info {};
  if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0) return {};
  const int file = S_ISREG(info.st_mode) ? openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
  const bool is_fresh = !S_ISREG(info.st_mode) || (file >= 0 && fstat(file, &info) == 0);
  if (file >= 0) close(file);
  FileState state = state_with_mode(info.st_mode);
  state.size = info.st_size;
  state.identity = info.st_ino;
  state.modified = nanoseconds_of(info.st_mtim);
  state.changed = is_fresh ? nanoseconds_of(info.st_ctim) : 0;
  return state;
}

}  // namespace

FileState file_state(const fs::path& path) { return state_in(AT_FDCWD, path.c_str()); }

std::vector<FolderEntry> scan_folder(const std::string& folder) {
  std::vector<FolderEntry> entries;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return entries;
  Strings names;
  while (const dirent* entry = readdir(listing)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back({name, state_in(dirfd(listing), name.c_str())});
  closedir(listing);
  return entries;
}

void restore_time(const fs::path& file, const FileState& state) {
  const std::array<timespec, 2> times = {
      {{0, UTIME_OMIT}, {state.modified / kNanosecondsInASecond, state.modified % kNanosecondsInASecond}}};
  utimensat(AT_FDCWD, file.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace cuext
