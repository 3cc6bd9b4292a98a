// Where a tool or a setting came from, which decides whether cuext may pass it over.
#pragma once

#include <string>

namespace cuext {

struct Origin {
  enum class Kind {
    kNamed,        // by a flag or cuext.toml: never replaced
    kEnvironment,  // by a variable, or as the default on PATH: replaced if it can't work, with a warning
    kFound,        // by searching
  };
  Kind kind = Kind::kFound;
  std::string label;  // "--nvcc", "CUDA_HOME", "PATH"
};

/// A value that the user gave, and the flag, file or variable that gave it.
struct Setting {
  std::string value;
  Origin origin;
};

}  // namespace cuext
