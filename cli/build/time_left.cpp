#include "cli/build/time_left.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cuext {

std::string time_left(const std::vector<CompileTime>& compiles, int width, double elapsed) {
  constexpr int kFewestEnded = 2;
  int ended = 0;
  double actual = 0;
  double expected = 0;
  double remaining = 0;
  double longest = 0;
  for (const CompileTime& compile : compiles) {
    if (compile.actual) {
      ++ended;
      actual += *compile.actual;
      expected += compile.expected;
    } else {
      remaining += compile.expected;
      longest = std::max(longest, compile.expected);
    }
  }
  if (ended < kFewestEnded || expected <= 0) return "";
  const double scale = actual / expected;
  const double seconds = std::max((actual + remaining * scale) / width, longest * scale) - elapsed;
  if (seconds < 45) return "";
  const long minutes = std::lround(seconds / 60);
  return minutes < 90 ? fmt::format("about {} min left", minutes) : fmt::format("about {:.1f} h left", seconds / 3600);
}

}  // namespace cuext
