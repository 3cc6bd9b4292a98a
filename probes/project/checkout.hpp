// What a project's folder shows without running any of it.
#pragma once

#include "probes/util/text.hpp"

namespace cuext {

/// A compiler flag or a list of archs, spelled out in a Python file that builds an extension.
struct Pin {
  std::string place;  // "backend.py:12"
  std::string value;
};

struct PythonPins {
  std::vector<Pin> standards;   // "c++14"
  std::vector<Pin> arch_lists;  // assigned to TORCH_CUDA_ARCH_LIST
  std::vector<Pin> gencodes;    // "compute_35"
};

/// From the files under `folder` that mention torch's cpp_extension.
PythonPins find_pins(const fs::path& folder);

/// The folders under `folder` whose build uses torch's builder, or builds CUDA code by other means.
Strings extension_folders(const fs::path& folder);

/// The Python files under `folder` that build with torch.utils.ffi.
Strings ffi_scripts(const fs::path& folder);

/// The word that follows each `marker` in `line`.
Strings words_after(const std::string& line, const std::string& marker);

/// The files under `folder` with one of `extensions`, a few levels deep and outside environments and build folders.
Strings project_files(const fs::path& folder, const Strings& extensions);
/// The same for .py, as deep as packages go.
Strings python_files(const fs::path& folder);

}  // namespace cuext
