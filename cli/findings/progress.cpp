#include "cli/findings/progress.hpp"

#include "probes/platform/streams.hpp"
#include "probes/platform/system.hpp"

namespace cuext {
namespace {

constexpr size_t kWidth = 79;  // a line that wraps can't be redrawn

std::string on_screen;

void draw(const std::string& line) {
  if (line == on_screen) return;
  std::fputs(("\r\x1b[K" + line).c_str(), stderr);
  on_screen = line;
}

}  // namespace

void progress(std::string_view line) {
  draw("");
  std::fputs((printable(line) + "\n").c_str(), stderr);
}

bool ask_user(const std::string& question) {
  if (!is_terminal(stdin) || !is_terminal(stderr)) return false;
  draw("");
  std::fputs((printable(question) + " [y/N] ").c_str(), stderr);
  return has(Strings{"y", "yes"}, lower(trim(read_typed_line())));
}

StatusLine::~StatusLine() { draw(""); }

void StatusLine::show(std::string_view text) const {
  static const bool redraws = is_terminal(stderr) && env_var("TERM") != "dumb";
  if (redraws) draw(fmt::format("{:3.0f} s  {}", seconds(), printable(text)).substr(0, kWidth));
}

}  // namespace cuext
