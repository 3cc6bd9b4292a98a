// presets/imports.toml: where well-known modules come from. cuext never guesses a package from the name of an import.
#pragma once

#include <map>

#include "probes/util/text.hpp"

namespace cuext {

/// "torch-scatter" for "Torch_Scatter".
std::string normal_name(std::string_view name);

/// A package that PyPI lacks, or has another one in the place of.
struct KnownSource {
  std::string module;
  std::string name;
  std::string url;
  bool is_extension = false;
  std::string meaning;  // forks with the same one compute the same for the same call
};

struct KnownPlugin {
  std::string of;
  std::string text;
  std::string module;
};

struct DroppedNames {
  std::string package;
  std::string since;
  Strings names;
};

/// All names of distributions are in their normal spelling.
struct KnownPackages {
  std::map<std::string, std::string> on_index;  // by module
  std::vector<KnownSource> sources;
  std::vector<KnownPlugin> plugins;
  std::vector<DroppedNames> dropped;
  std::map<std::string, std::string> wheels;  // the addresses at which makers publish them
  Strings large;
  Strings extensions_on_index;
  std::vector<Strings> alternatives;
  std::map<std::string, std::string> renamed;
  std::map<std::string, std::string> conda;  // a key may end in *

  Strings conda_programs;

  /// The longest start of a dotted name that is listed; empty if none is.
  std::string listed_part(std::string module) const;
  std::vector<KnownSource> sources_of_module(const std::string& module) const;
  /// True if `on_index` has this distribution for some module.
  bool is_on_index(const std::string& name) const;
  /// None if PyPI has the distribution too.
  std::vector<KnownSource> sources_named(const std::string& name) const;
  /// `name`, and the distributions that provide the same modules.
  Strings same_as(const std::string& name) const;
  /// True if importing it takes a binary that was built for one torch.
  bool is_extension(const std::string& module) const;
  /// PyPI's name for a package of conda's: empty if it is no Python package, and nothing if it is not known.
  std::optional<std::string> from_conda(const std::string& name) const;
};

const KnownPackages& known_packages();

}  // namespace cuext
