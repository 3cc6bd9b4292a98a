// The torch to install: one that the GPUs and the driver run, as near to the authors' as may be.
#pragma once

#include "cli/targets/requirement.hpp"
#include "probes/machine/machine.hpp"
#include "probes/machine/packages.hpp"

namespace cuext {

struct TorchWish {
  std::string specifier{};  // without a local label
  Version cuda{};           // the authors', if they name one
  bool as_pinned = false;
  bool only_pypi = false;
};

struct TorchChoice {
  TorchBuild build;
  std::string requirement;
  std::string index;  // empty for the user's usual one
  std::string why_not_pinned;
};

/// presets/torch_releases.toml.
struct TorchReleases {
  Version usual;
  std::map<Version, Version> on_pypi;
  std::vector<PublishedTorch> older;
};
const TorchReleases& torch_releases();

/// For the Python `python`, and the rest of `machine`. Throws Stop if there is none.
TorchChoice choose_torch(const TorchWish& wish, const Version& python, const Machine& machine, const Pip& pip);

/// Why the machine's torch can't run CUDA code on its GPUs; empty if it can.
std::string torch_fault(const Machine& machine);

/// The index that has this build of torch and its companions; empty if PyPI does.
std::string torch_index(const Version& release, const Version& cuda, const Machine& machine);

/// For a package that has a distribution for each CUDA, as spconv-cu118: the newest that is not for a later major
/// version than `cuda`, unless the one asked for is of that. Any other is returned as it is.
Requirement for_cuda(Requirement requirement, const Version& cuda);

/// True for torch and for what it pins: CUDA's libraries and Triton.
bool comes_with_torch(const std::string& name);

}  // namespace cuext
