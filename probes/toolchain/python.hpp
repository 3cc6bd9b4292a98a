// The Python environment and the torch in it.
#pragma once

#include "probes/support/json.hpp"
#include "probes/toolchain/origin.hpp"

namespace cuext {

struct Python {
  fs::path executable;  // with links unresolved, since a virtual environment's is one
  std::string version;
  fs::path prefix;
  Strings include_dirs;
  std::string abi;        // "cpython-311-x86_64-linux-gnu"
  std::string wheel_tag;  // "cp311-cp311-linux_x86_64"
  Strings path;           // sys.path, less the script's folder
  Strings install_dirs;   // where pip may put a package
  fs::path torch_dir;     // empty if there is no torch
  bool has_pip = false;
  std::string problem;  // why it does not run; then only `executable` is set
};
CUEXT_JSON(Python, executable, version, prefix, include_dirs, abi, wheel_tag, path, install_dirs, torch_dir, has_pip,
           problem)

struct Torch {
  std::string version;
  std::string cuda;  // empty in a build without CUDA
  bool cxx11_abi = false;
  std::string pybind11_abi;
  Strings abi_defines;  // what an extension must define to share torch's types
  Strings archs;        // "sm_90"
  std::string problem;  // why it does not import
};
CUEXT_JSON(Torch, version, cuda, cxx11_abi, pybind11_abi, abi_defines, archs, problem)

/// The named interpreter or environment folder; else the active environment's; else the first on PATH.
Python probe_python(const std::optional<Setting>& named);
/// Imports torch, or recalls what that showed if its files have not changed.
Torch probe_torch(const Python& python);
/// Changes when torch is reinstalled.
std::string torch_identity(const Python& python);
/// The environment's own bin folder, then PATH.
std::vector<fs::path> program_folders(const Python& python);
/// The include or lib folders of the NVIDIA wheels that are installed beside torch.
Strings nvidia_wheel_folders(const Python& python, const std::string& name);

}  // namespace cuext
