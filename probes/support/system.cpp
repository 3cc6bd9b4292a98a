#include "probes/support/system.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "probes/support/files.hpp"

namespace cuext {
namespace {

/// The `index`th word of `text` as a number. A cgroup writes "max" for no limit.
std::optional<long> number_in(const std::optional<std::string>& text, size_t index) {
  const Strings words = split(text.value_or(""), " \n");
  return index < words.size() ? parse_number(words[index]) : std::nullopt;
}

/// This process's control group for `controller` and those above it, any of which may hold the limit. A batch
/// system's job is a nested group; a container sees its own group as the top one.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  const fs::path mount = root / "sys/fs/cgroup";
  std::vector<fs::path> groups = {mount, mount / controller};
  for (const std::string& line : split(read_file(root / "proc/self/cgroup").value_or(""), "\n")) {
    const std::string rest = after(line, ":").value_or("");  // "memory:/job" in version 1, ":/job" in version 2
    const Strings controllers = split(rest.substr(0, rest.find(':')), ",");
    if (!controllers.empty() && !has(controllers, controller)) continue;
    fs::path group = controllers.empty() ? mount : mount / controller;
    for (const std::string& name : split(after(rest, ":").value_or(""), "/")) groups.push_back(group /= name);
  }
  return groups;
}

utsname about_kernel() {
  utsname names{};
  uname(&names);
  return names;
}

Strings longest_first(Strings names) {
  std::erase(names, "");
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return names;
}

}  // namespace

std::optional<std::string> env_var_if_set(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string env_var(const std::string& name) { return env_var_if_set(name).value_or(""); }

Strings whole_environment() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!has(Strings{"_", "PWD", "OLDPWD", "SHLVL"}, text.substr(0, text.find('=')))) entries.push_back(text);
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

std::vector<fs::path> search_path() {
  std::vector<fs::path> folders;
  for (const std::string& folder : split(env_var("PATH"), ":")) folders.push_back(fs::absolute(folder));
  return folders;
}

std::optional<fs::path> find_program(const std::string& name, const std::vector<fs::path>& first) {
  if (contains(name, "/")) {
    const fs::path path = fs::absolute(name);
    if (!is_program(path)) return std::nullopt;
    return same_file(path, path.lexically_normal()) ? path.lexically_normal() : path;
  }
  std::vector<fs::path> folders = first;
  append(folders, search_path());
  for (const fs::path& folder : folders) {
    if (is_program(folder / name)) return folder / name;
  }
  return std::nullopt;
}

fs::path own_executable() {
  static const fs::path path = [] {
    constexpr std::string_view kMark = " (deleted)";
    std::string name = fs::read_symlink("/proc/self/exe");
    if (name.ends_with(kMark) && !is_file(name)) name.resize(name.size() - kMark.size());
    return name;
  }();
  return path;
}

fs::path running_executable() {
  // Through a descriptor, because under an emulator /proc/PID/exe is the emulator to every other process.
  static const fs::path path = [] {
    std::error_code error;
    const fs::path process = "/proc" / fs::read_symlink("/proc/self", error);
    const fs::path opened = process / "fd" / std::to_string(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    return !error && is_program(opened) ? opened : own_executable();
  }();
  return path;
}

std::string parent_program() { return trim(read_file(fmt::format("/proc/{}/comm", getppid())).value_or("")); }

bool is_open_anywhere(const fs::path& file) {
  const fs::path real = real_path(file);
  for (const fs::path& process : list_folder("/proc")) {
    if (!parse_number(process.filename().string())) continue;
    for (const fs::path& descriptor : list_folder(process / "fd")) {
      std::error_code closed;  // the link is read, not followed, as it may lead to a disk that hangs
      if (fs::read_symlink(descriptor, closed) == real) return true;
    }
  }
  return false;
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

Strings user_names() {
  const passwd* account = getpwuid(geteuid());
  return longest_first(
      {account == nullptr ? "" : account->pw_name, env_var("USER"), env_var("LOGNAME"), env_var("SUDO_USER")});
}

Strings host_names() {
  const std::string full = about_kernel().nodename;
  return longest_first({full, full.substr(0, full.find('.')), env_var("HOSTNAME")});
}

bool is_root() { return geteuid() == 0; }

std::string processor_name() { return about_kernel().machine; }

std::string kernel_release() { return about_kernel().release; }

std::string glibc_version() {
  std::array<char, 64> text{};
  confstr(_CS_GNU_LIBC_VERSION, text.data(), text.size());
  return after(text.data(), "glibc ").value_or("");
}

int usable_cores(const fs::path& root) {
  cpu_set_t set;
  long cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit_to = [&](std::optional<long> quota, std::optional<long> period) {
    if (quota && period.value_or(0) > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  };
  for (const fs::path& group : control_groups(root, "cpu")) {
    const std::optional<std::string> both = read_file(group / "cpu.max");
    limit_to(number_in(both, 0), number_in(both, 1));
    limit_to(number_in(read_file(group / "cpu.cfs_quota_us"), 0), number_in(read_file(group / "cpu.cfs_period_us"), 0));
  }
  return static_cast<int>(std::max(cores, 1L));
}

std::uint64_t usable_memory(const fs::path& root) {
  const std::optional<long> kib = number_in(after(read_file(root / "proc/meminfo").value_or(""), "MemAvailable:"), 0);
  long bytes = kib ? *kib * 1024 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      bytes = std::min(bytes, number_in(read_file(group / file), 0).value_or(bytes));
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace cuext
