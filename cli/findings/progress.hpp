// What goes to stderr while a command works.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace cuext {

/// One line that stays.
void progress(std::string_view line);

/// False with no terminal. Throws Interrupted.
bool ask_user(const std::string& question);

/// On a terminal, a last line that is redrawn in place, with the time since it was made. Elsewhere it shows nothing.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine();

  void show(std::string_view text) const;
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count(); }

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace cuext
