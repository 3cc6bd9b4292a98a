// Threads for the CPU back ends.
//
// at::parallel_for is serial unless its caller is compiled with OpenMP, and OpenMP needs a runtime that suits both
// the host compiler and torch. Plain threads work with any compiler, and survive a fork because none outlives a call.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace cuext {

// Runs task(0) to task(count - 1), in any order, on at most `threads` threads counting the caller's.
// `task` must not throw.
inline void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next{0};
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::thread> helpers;
  helpers.reserve(std::max(threads, 0));
  for (int64_t started = 1; started < std::min<int64_t>(threads, count); ++started) {
    try {
      helpers.emplace_back(work);
    } catch (const std::system_error&) {
      break;  // The system has no more threads to give, so those already running do it all.
    }
  }
  work();
  for (std::thread& helper : helpers) helper.join();
}

}  // namespace cuext
