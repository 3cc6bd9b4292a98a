// presets/repairs.toml, which describes the fields.
#pragma once

#include <string>
#include <vector>

#include "probes/util/text.hpp"
#include "probes/util/version.hpp"

namespace cuext {

struct ImplicitInclude {
  Strings names;
  Strings headers;  // any of which declares them; the first is the one to add
  VersionRange gcc;
  VersionRange nvcc;

  /// True if it is looked for before a compile has failed.
  bool is_common() const { return gcc.from || nvcc.from; }
};

/// A port's header that must come before all others, in a source whose compile prints `error`.
struct Prelude {
  std::string error;
  std::string name;
  std::string header;
};

struct Pybind11Limit {
  VersionRange python;
  Version oldest;
};

struct RepairsPreset {
  std::vector<ImplicitInclude> implicit_includes;
  std::vector<Prelude> preludes;
  std::vector<Pybind11Limit> pybind11;
  Strings cub_local_symbols;
};
const RepairsPreset& repairs_preset();

}  // namespace cuext
