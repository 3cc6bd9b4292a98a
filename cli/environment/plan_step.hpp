// One line of the plan of `setup`.
#pragma once

#include <string>

namespace cuext {

struct PlanStep {
  enum class Kind { kEnvironment, kTorch, kSubmodule, kIndex, kPackage, kExtension, kScript, kLeftOut };

  Kind kind;
  std::string what;
  std::string why{};  // the place that asks for it, or a reason
  bool needs_yes = false;
  bool is_done = false;
};

}  // namespace cuext
