// The environment that a repository is set up in. It is never a system's Python.
#pragma once

#include "probes/machine/python.hpp"

namespace cuext {

struct EnvironmentRequest {
  fs::path root;
  std::optional<Setting> python;
};

struct ChosenEnvironment {
  fs::path prefix;
  Python python;  // its own; or if it is new, one from which to make it or to read the repository with
  bool is_new = false;
  bool is_active = false;
  std::string to_fetch{};      // the version of Python, if the machine lacks it
  bool shares_system = false;  // so that the torch of a container's Python stays
};

/// The named one, else the active one, else the repository's .venv. Makes nothing. Throws Stop or BadInput.
ChosenEnvironment find_environment(EnvironmentRequest& request);

/// For a new one: the authors' `version` if it is installed and torch still has builds for it, or in any case if it
/// `is_exact`. Else it stays with a Python that has its headers. Throws Stop if one that exists has not the exact
/// version.
void choose_python(ChosenEnvironment& chosen, const EnvironmentRequest& request, const std::string& version,
                   bool is_exact);

/// Returns its Python. Throws Stop.
Python make_environment(const ChosenEnvironment& chosen);

}  // namespace cuext
