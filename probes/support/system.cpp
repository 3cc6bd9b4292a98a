#include "probes/support/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>

#include "probes/support/files.hpp"

namespace cuext {
namespace {

/// The `index`th word of `text` as a number. A cgroup writes "max" for no limit.
std::optional<long> number_in(const std::optional<std::string>& text, size_t index) {
  const Strings words = split(text.value_or(""), " \n");
  return index < words.size() ? parse_number(words[index]) : std::nullopt;
}

}  // namespace

std::optional<std::string> env_var_if_set(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string env_var(const std::string& name) { return env_var_if_set(name).value_or(""); }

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

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

int usable_cores() {
  cpu_set_t set;
  long cores = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
  const std::optional<std::string> limit = read_file("/sys/fs/cgroup/cpu.max");
  const std::optional<long> quota = number_in(limit, 0);
  const std::optional<long> period = number_in(limit, 1);
  if (quota && period.value_or(0) > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
  return static_cast<int>(std::max(cores, 1L));
}

std::uint64_t usable_memory() {
  const std::optional<long> kib = number_in(after(read_file("/proc/meminfo").value_or(""), "MemAvailable:"), 0);
  const long available = kib ? *kib * 1024 : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const long limit = number_in(read_file("/sys/fs/cgroup/memory.max"), 0).value_or(std::numeric_limits<long>::max());
  return static_cast<std::uint64_t>(std::min(available, limit));
}

}  // namespace cuext
