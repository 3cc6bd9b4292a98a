// Running other programs. No shell is involved, so arguments stay text.
#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "probes/support/text.hpp"

namespace cuext {

/// Changes to the inherited environment; nullopt unsets.
using Environment = std::map<std::string, std::optional<std::string>>;

/// How long a tool may take to answer a question about itself.
constexpr std::chrono::seconds kQueryLimit{20};

struct Command {
  Strings argv;  // argv[0] is a path
  fs::path cwd{};
  Environment env{};
  std::chrono::seconds limit{0};  // 0: none
  std::function<void(std::string_view)> on_line{};
  bool must_finish = false;  // an interruption waits for it: for steps that would do harm if left half done
};

struct Outcome {
  int status = 0;  // 128 + N after signal N; 127 if it could not be started
  bool timed_out = false;
  std::string output;  // stdout and stderr together; the middle of a flood is left out

  bool ok() const { return status == 0 && !timed_out; }
  /// One line on why it failed.
  std::string problem() const;
};

/// Thrown by run() after Ctrl-C or SIGTERM, so that destructors clean up.
struct Interrupted {
  int signal;
};

/// Runs with no standard input, in a process group of its own; nothing in that group outlives the call.
Outcome run(const Command& command);

/// Makes SIGINT, SIGTERM and SIGHUP end in Interrupted.
void catch_interruptions();
void throw_if_interrupted();
/// Ends this process as the signal would have.
[[noreturn]] void die_of(const Interrupted& interruption);

}  // namespace cuext
