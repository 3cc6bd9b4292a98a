// What `setup` has decided for an environment. It lies there, so that a later run goes on and undoes nothing.
#pragma once

#include "probes/storage/json.hpp"

namespace cuext {

constexpr const char* kDecisionsName = "cuext-setup.json";

struct VersionChoice {
  std::string specifier;
  std::string why;
};
CUEXT_JSON(VersionChoice, specifier, why)

struct Decisions {
  std::map<std::string, VersionChoice> relaxed;  // by the requirement as it is shown
  std::map<std::string, VersionChoice> limits;   // by package: the versions that have what is imported
  std::map<std::string, std::string> folders;    // the sources of each requirement, so a branch stays at one commit
  std::map<std::string, std::string> wheels;     // the URL of the makers' wheel that stands in for them
  std::map<std::string, std::string> tags;       // the earlier release that does, and why
  Strings with_extras;                           // requirements whose extras are installed
  Strings from_source;                           // sdists that the installer could not build
  Strings needed_indexes;                        // of those that only the instructions name
  Strings agreed;                                // all that the user has said yes to

  /// A file that is missing or damaged is an empty record.
  static Decisions load(const fs::path& prefix);
  void save(const fs::path& prefix) const;
};
CUEXT_FACTS(Decisions, relaxed, limits, folders, wheels, tags, with_extras, from_source, needed_indexes, agreed)

}  // namespace cuext
