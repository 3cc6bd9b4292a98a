// Working on several items at once, with the results in their order.
#pragma once

#include <future>
#include <vector>

namespace cuext {

/// Calls `work(item)` on up to `width` threads, and `take(item, future)` on this one.
template <class Item, class Work, class Take>
void in_parallel(const std::vector<Item>& items, size_t width, const Work& work, const Take& take) {
  std::vector<std::future<std::invoke_result_t<Work, const Item&>>> started;
  for (size_t i = 0; i < items.size(); ++i) {
    while (started.size() < std::min(i + width, items.size()))
      started.push_back(std::async(std::launch::async, work, std::cref(items[started.size()])));
    take(items[i], started[i]);
  }
}

}  // namespace cuext
