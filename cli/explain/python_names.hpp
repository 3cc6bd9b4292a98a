// The name that one of Python's errors is about, and what kind of thing it is.
#pragma once

#include "cli/findings/catalogue.hpp"
#include "probes/project/removed_names.hpp"

namespace cuext {

/// From "No module named", "cannot import name", "has no attribute" and "is not defined".
struct MissingName {
  std::string holder;  // the module that lacks it; empty if none is named
  std::string name;
  bool is_module = false;  // Python looked for a module, so this is no function or class

  /// The error that goes on from the end of `before` into `from`. The name is empty if there is none.
  static MissingName at(std::string_view before, std::string_view from);

  std::string dotted() const { return holder.empty() ? name : holder + "." + name; }
  /// A compiled module, or a package that is known to hold one.
  bool is_extension() const;
  /// Its row in presets/removed_python.toml, or that of its module.
  const RemovedName* removed() const;
  bool is(SymptomRule::Check kind) const;
};

}  // namespace cuext
