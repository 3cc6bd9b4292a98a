#include "probes/platform/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <memory>

#include "probes/platform/process.hpp"

namespace cuext {

std::error_code read_stream(const fs::path& file, const Sink& sink) {
  int source = file == "-" ? dup(STDIN_FILENO) : open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (source < 0) return {errno, std::generic_category()};
  const std::unique_ptr<int, void (*)(const int*)> closer(&source, [](const int* opened) { close(*opened); });
  std::string block(size_t{1} << 16, '\0');
  for (;;) {
    throw_if_interrupted();
    if (pollfd ready{source, POLLIN, 0}; poll(&ready, 1, 200) <= 0) continue;
    const ssize_t size = read(source, block.data(), block.size());
    if (size == 0) return {};
    if (size > 0) sink(std::string_view(block).substr(0, static_cast<size_t>(size)));
    if (size < 0 && errno != EINTR && errno != EAGAIN) return {errno, std::generic_category()};
  }
}

std::string read_typed_line() {
  for (pollfd ready{STDIN_FILENO, POLLIN, 0}; poll(&ready, 1, 200) <= 0;) throw_if_interrupted();
  std::string line(256, '\0');
  line.resize(static_cast<size_t>(std::max<ssize_t>(read(STDIN_FILENO, line.data(), line.size()), 0)));
  return line;
}

}  // namespace cuext
