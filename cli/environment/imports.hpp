// What a repository's scripts import.
#pragma once

#include "probes/machine/python.hpp"
#include "probes/project/known_packages.hpp"
#include "probes/storage/json.hpp"

namespace cuext {

struct Import {
  enum class Need { kAtStart, kLater, kOptional };  // as in cuext_scan_imports.py

  std::string module;  // dotted, with the name that is taken from it
  fs::path file;
  int line = 0;
  Need need = Need::kAtStart;
  fs::path holder;  // a folder of the repository that has it, but is not on Python's path

  std::string top_name() const { return module.substr(0, module.find('.')); }
};
CUEXT_JSON(Import, module, file, line, need, holder)

struct ScriptImports {
  fs::path script;
  std::vector<Import> imports;  // from outside the repository and Python's own library
  Strings files;                // of the repository, that it may run
  Strings absent;  // the paths, less the suffix, of what it imports from the repository and no .py file has
};
CUEXT_JSON(ScriptImports, script, imports, files, absent)

/// `files` are all the Python files under `root`. Throws std::runtime_error.
std::vector<ScriptImports> scan_imports(const fs::path& root, const Strings& files, const Strings& scripts,
                                        const Python& python);

/// The first of the row's names that the script's files use outside comments, if they import the package; else empty.
std::string first_used(const ScriptImports& script, const DroppedNames& row);

/// Those of the dotted names that the environment does not have. Nothing of them is imported.
Strings absent_modules(const Strings& modules, const Python& python);

}  // namespace cuext
