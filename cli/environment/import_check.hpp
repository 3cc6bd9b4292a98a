// Whether the imports of a repository's scripts work.
#pragma once

#include "cli/findings/finding.hpp"
#include "probes/machine/python.hpp"
#include "probes/platform/process.hpp"

namespace cuext {

struct ImportFrame {
  fs::path file;
  int line = 0;
};
CUEXT_JSON(ImportFrame, file, line)

struct ImportFailure {
  fs::path script;
  std::string message;
  std::string module{};  // that is absent, or that lacks `name`
  std::string name{};
  fs::path module_file{};
  std::vector<ImportFrame> frames{};  // the outermost first
  bool wants_gpu = false;
  bool wants_network = false;  // as for pretrained weights
  std::string binary{};        // the extension module that did not load

  /// The innermost installed package on the way to it, torch aside; empty if there is none.
  std::string package(const Python& python) const;
  /// No other version of a package would help.
  bool is_of_machine() const { return wants_gpu || wants_network; }
  bool is_absent_module() const { return !module.empty() && name.empty(); }
};
CUEXT_JSON(ImportFailure, script, message, module, name, module_file, frames, wants_gpu, wants_network, binary)

/// Runs their import statements alone. Each message is there once for a script. `modules` are those that start with -m.
std::vector<ImportFailure> check_imports(const fs::path& root, const Strings& scripts, const Strings& modules,
                                         const Python& python);

Finding import_finding(const ImportFailure& failure, const fs::path& root);

}  // namespace cuext
