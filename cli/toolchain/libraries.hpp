// The well-known system libraries, such as Eigen and OpenBLAS, and the copies of them in cuext's own folder.
#pragma once

#include "cli/findings/finding.hpp"
#include "probes/machine/fetched.hpp"
#include "probes/platform/process.hpp"

namespace cuext {

/// A row of presets/libraries.toml, which describes the fields.
struct SystemLibrary {
  std::string name;
  Strings headers;
  std::string probe;
  Strings links;
  bool one_file = false;
  Strings cmake;
  Strings conda;
  Strings apt;
  Strings folders;
  bool driver = false;

  std::string folder_name() const { return "library-" + name; }
};
const std::vector<SystemLibrary>& system_libraries();

// Each is null for a name that no library of the table has.
const SystemLibrary* library_named(const std::string& name);
const SystemLibrary* library_with_header(const std::string& header);
const SystemLibrary* library_linked_as(const std::string& name);

/// A library that a build needs and does not find.
struct LackedLibrary {
  enum class Part { kHeader, kLinkLibrary, kCmakePackage };
  const SystemLibrary* library;
  Part part;
  std::string name;  // as it was asked for
};
using LackedLibraries = std::vector<LackedLibrary>;

/// Those that a compiler, a linker or CMake has said it can't find.
LackedLibraries lacked_in_output(std::string_view output);

/// `finding`, with the id for that lack and the ways to supply the library.
Finding with_library_fix(Finding finding, const LackedLibrary& lacked);

/// A fetched library has all its headers in include/, and all that can be linked in lib/.
std::optional<Fetched> find_fetched(const SystemLibrary& library);
/// The fetched library that holds a file or folder.
std::optional<Fetched> fetched_library_at(const fs::path& path);
/// The system's file of that name, such as libGL.so.1.
std::optional<fs::path> system_library_file(const std::string& name);

/// Puts a folder last in a variable that lists folders.
void append_folder(Environment& env, const std::string& variable, const fs::path& folder);
/// Lets CMake find the fetched libraries that the system has no copy of.
void offer_fetched_libraries(Environment& exports);

}  // namespace cuext
