// How long the compiles of a build may still take.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuext {

struct CompileTime {
  double expected = 0;           // seconds, by the last compile or by a guess
  std::optional<double> actual;  // once it has ended
};

/// "about 3 min left", for compiles that were started `width` at a time, `elapsed` seconds ago. Those that have ended
/// show how far off the expected times are. Empty while too few have, and near the end.
std::string time_left(const std::vector<CompileTime>& compiles, int width, double elapsed);

}  // namespace cuext
