// Rewriting the text of one C++ or CUDA file by the rules of the ports. Every line keeps its number.
#pragma once

#include <set>

#include "cli/repair/ports.hpp"

namespace cuext {

struct Change {
  std::string id;  // of the finding
  int line = 0;
  std::string what;  // "AT_CHECK becomes TORCH_CHECK"
};

struct Rewritten {
  std::string text;
  std::set<std::string> includes;  // that it now needs, and lacks
  std::vector<Change> changes;
};

Rewritten rewrite(std::string text, const std::vector<PortRule>& rules);

/// Puts the includes before the first one that no #if can switch off, or at the top. With `keep_numbers`, a #line
/// follows them.
std::string add_includes(const std::string& text, const std::set<std::string>& headers, bool keep_numbers);

}  // namespace cuext
