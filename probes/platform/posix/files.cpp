#include "probes/platform/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "probes/platform/layout.hpp"
#include "probes/platform/shell.hpp"

namespace cuext {
namespace {

[[noreturn]] void fail_at(const std::string& what, const fs::path& path, int code = errno) {
  throw fs::filesystem_error(what, path, std::error_code(code, std::generic_category()));
}

}  // namespace

bool is_program(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }

bool is_script(const fs::path& path) {
  if (!is_file(path)) return false;
  std::ifstream file(path, std::ios::binary);
  return file.get() == '#' && file.get() == '!';
}

std::string file_stamp(const fs::path& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return {};
  // uv links one file into many environments, and each new link moves its time of change.
  if (S_ISREG(info.st_mode) && info.st_nlink > 1)
    return fmt::format("{}:{}.{}:{}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ino);
  return fmt::format("{}:{}.{}:{}.{}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

fs::path private_temp_folder() {
  std::error_code error;
  fs::path base = fs::temp_directory_path(error);
  const bool is_usable = !error && is_plain(real_path(base).string()) && can_write_in(base);
  base = is_usable ? real_path(base) : "/tmp";
  fs::path folder = base / fmt::format("cuext-user-{}", geteuid());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail_at("cannot create", folder);
  struct stat info {};
  if (lstat(folder.c_str(), &info) != 0) fail_at("cannot use", folder);
  if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid()) fail_at("someone else owns", folder, EACCES);
  return folder;
}

bool can_write_in(const fs::path& folder) { return is_folder(folder) && access(folder.c_str(), W_OK | X_OK) == 0; }

bool is_endless_device(const fs::path& file) {
  const fs::path path = file == "-" ? "/dev/stdin" : file;
  std::error_code error;
  if (!fs::is_character_file(path, error) && !fs::is_block_file(path, error)) return false;
  const std::string device = real_path(path);
  return device != kNullDevice && !device.starts_with("/dev/tty") && !device.starts_with("/dev/pts/");
}

std::error_code try_link(const fs::path& target, const fs::path& link) {
  std::error_code error;
  fs::create_symlink(target, link, error);
  return error;
}

}  // namespace cuext
