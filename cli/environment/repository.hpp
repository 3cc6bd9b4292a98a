// A repository as `setup` reads it: its extensions, its scripts, and the packages that they need.
#pragma once

#include "cli/environment/forks.hpp"
#include "cli/environment/imports.hpp"
#include "cli/targets/target.hpp"
#include "probes/project/gitmodules.hpp"

namespace cuext {

struct RepositoryRequest {
  fs::path root;
  Strings scripts{};  // that the user has named
  Strings without{};  // normal names of packages, extensions' folders and submodules
  bool as_pinned = false;
};

/// A module that nothing in the repository's lists provides, and that the table knows.
struct UndeclaredImport {
  std::string module;
  std::string place;
  std::string on_index;              // its distribution, or else
  std::vector<KnownSource> sources;  // the candidates
  bool is_needed = true;             // else it is slow to build, and only some paths import it

  /// What the user is asked to agree to.
  std::string shown() const;
};

struct Repository {
  /// Throws BadInput.
  Repository(const RepositoryRequest& asked, const Pip& pip);

  /// For a module of the table. Nothing if the user has left it out.
  std::optional<UndeclaredImport> look_up(const std::string& module, const std::string& place) const;

  bool is_left_out(const std::string& name) const { return has(request.without, normal_name(name)); }
  bool is_main(const fs::path& script) const;
  /// True if a script seems to import what the project in `folder` provides.
  bool uses(const fs::path& folder) const;
  /// True if the scripts look for its modules beside its sources.
  bool needs_in_place(const Target& target) const;

  RepositoryRequest request;
  Instructions instructions;
  Declarations declarations;  // less what the checkout itself provides
  Strings files;              // of Python
  std::vector<ScriptImports> scripts;
  size_t main_scripts = 1;  // the first so many must start
  std::vector<Target> extensions;
  std::vector<EmptySubmodule> submodules;  // that are to be fetched
  std::vector<UndeclaredImport> undeclared;
};

/// True if the project in `folder` has a package of that name, or its build script names such a module.
bool seems_to_provide(const fs::path& folder, const std::string& module);

/// The target of the project in `folder` if its own build compiles; nothing for one that an installer can take.
std::optional<Target> own_extension(const fs::path& folder);

}  // namespace cuext
