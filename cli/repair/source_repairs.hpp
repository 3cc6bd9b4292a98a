// Repairing a project's aged C++ and CUDA, in the stage alone.
#pragma once

#include "cli/pairing/pairing.hpp"
#include "cli/repair/rewrite.hpp"
#include "probes/project/recipe.hpp"

namespace cuext {

struct FileRepair {
  std::string before;
  Rewritten after;
  Strings modules;      // that are built from the file
  bool is_new = false;  // a port's header, which the user's tree lacks
};

using SourceRepairs = std::map<std::string, FileRepair>;  // by the file's path from the project

/// The sources of `extension`, and the headers that they include from the project's own folders.
std::set<std::string> own_files(const Extension& extension, const Stage& stage);

/// The files that each module is built from, by their paths from the project.
using ModuleFiles = std::map<std::string, std::set<std::string>>;

/// The headers of ports that go beside `file` if it has these `includes`: their texts, by their paths from the project.
std::map<std::string, std::string_view> port_files(const std::string& file, const std::set<std::string>& includes);

/// Rewrites the staged files, and adds the headers of their ports.
SourceRepairs repair_sources(const Stage& stage, const ModuleFiles& files, const Machine& machine,
                             const Pairing& pairing);

/// A warning for each kind of repair in the files of `module`.
Findings findings_of(const SourceRepairs& repairs, const std::string& module);

}  // namespace cuext
