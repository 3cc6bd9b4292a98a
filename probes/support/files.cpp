#include "probes/support/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <fstream>
#include <functional>
#include <random>
#include <sstream>

namespace cuext {
namespace {

constexpr std::string_view kTempPrefix = "cuext-";

[[noreturn]] void fail(const std::string& what, const fs::path& path, int code = errno) {
  throw fs::filesystem_error(what, path, std::error_code(code, std::generic_category()));
}

/// Has `write` fill a temporary file beside `path`, then renames it.
void commit(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  fs::create_directories(path.parent_path());
  std::random_device random;  // a process id is not unique among the hosts that share a folder
  const fs::path temporary = path.parent_path() / fmt::format(".{}{:08x}{:08x}", kTempPrefix, random(), random());
  try {
    write(temporary);
    fs::rename(temporary, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

void fill(const fs::path& temporary, std::string_view content, const fs::path& meant) {
  std::ofstream file(temporary, std::ios::binary);
  file.write(content.data(), static_cast<std::streamsize>(content.size()));
  file.close();
  if (!file) fail("cannot write", meant);
}

int open_lock(const fs::path& folder) { return open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600); }

std::string host_tag() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return fmt::format("{:08x}.", static_cast<std::uint32_t>(std::hash<std::string_view>{}(name.data())));
}

/// Removes the temporary folders whose owners died. New ones are spared: they may not be locked yet. So are another
/// host's for two days, since some network disks show a lock only to the host that holds it.
void sweep(const fs::path& parent) {
  for (const fs::path& folder : list_folder(parent)) {
    std::error_code error;
    const auto written = fs::last_write_time(folder, error);
    const std::string name = folder.filename();
    const bool is_foreign = contains(name, ".") && !contains(name, host_tag());
    if (error || !name.starts_with(kTempPrefix) ||
        fs::file_time_type::clock::now() - written < std::chrono::minutes(is_foreign ? 48 * 60 : 10)) {
      continue;
    }
    const int lock = open_lock(folder);
    if (lock < 0) continue;
    const bool abandoned = flock(lock, LOCK_EX | LOCK_NB) == 0;
    close(lock);
    if (abandoned) fs::remove_all(folder, error);
  }
}

}  // namespace

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool is_program(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }

bool is_script(const fs::path& path) {
  if (!is_file(path)) return false;
  std::ifstream file(path, std::ios::binary);
  return file.get() == '#' && file.get() == '!';
}

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return fs::equivalent(a, b, error);
}

bool any_holds(const Strings& folders, const fs::path& file) {
  return std::any_of(folders.begin(), folders.end(), [&](const fs::path& folder) { return is_file(folder / file); });
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator(); it.increment(error)) {
    entries.push_back(it->path());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

Strings list_files(const fs::path& root) {
  Strings files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(root));
  }
  std::sort(files.begin(), files.end());
  return files;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path).lexically_normal() : real;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::optional<std::string> read_file(const fs::path& path) {
  if (!is_file(path)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

void write_file(const fs::path& path, std::string_view content) {
  commit(path, [&](const fs::path& temporary) { fill(temporary, content, path); });
}

void write_program(const fs::path& path, std::string_view content) {
  commit(path, [&](const fs::path& temporary) {
    fill(temporary, content, path);
    fs::permissions(temporary, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  });
}

void replace_with_copy(const fs::path& from, const fs::path& to) {
  commit(to, [&](const fs::path& temporary) { fs::copy_file(from, temporary); });
}

std::string file_stamp(const fs::path& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return {};
  return fmt::format("{}:{}.{}:{}.{}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

bool ensure_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return is_folder(folder) && access(folder.c_str(), W_OK | X_OK) == 0;
}

fs::path private_temp_folder() {
  std::error_code error;
  fs::path base = fs::temp_directory_path(error);
  base = error || !is_plain(real_path(base).string()) ? "/tmp" : real_path(base);
  fs::path folder = base / fmt::format("cuext-user-{}", geteuid());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail("cannot create", folder);
  struct stat info {};
  if (lstat(folder.c_str(), &info) != 0) fail("cannot use", folder);
  if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid()) fail("someone else owns", folder, EACCES);
  return folder;
}

TempFolder::TempFolder(const fs::path& parent) {
  fs::create_directories(parent);
  sweep(parent);
  std::string name = parent / fmt::format("{}{}XXXXXX", kTempPrefix, host_tag());
  if (mkdtemp(name.data()) == nullptr) fail("cannot create a folder in", parent);
  path_ = name;
  lock_ = open_lock(path_);
  flock(lock_, LOCK_EX | LOCK_NB);  // where locks are unsupported, sweep() can't take this one either
}

TempFolder::~TempFolder() {
  close(lock_);  // first, since NFS won't remove a folder that holds an open file
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace cuext
