// presets/packages.toml: software to install, and Python packages to avoid.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "probes/machine/arch.hpp"
#include "probes/util/version.hpp"

namespace cuext {

/// A distribution's packages of a toolkit.
struct AptToolkit {
  std::string distribution;
  std::string suite;
  Strings components;
  Version cuda;
  Strings packages;
};

struct DriverStub {
  std::string name;
  Strings headers;
  int result = 0;  // of each function in its stub
};

struct FetchRules {
  struct Parts {
    Strings base;
    Strings math;
    Strings optional;
  };

  struct Archives {
    std::string url;
    std::vector<Version> labels;
    int newest_gcc = 0;
    Parts parts;

    /// That of `release`, or else of the next one with the same major version.
    std::optional<Version> label_for(const Version& release) const;
  };

  /// MiB that an install needs at its peak.
  struct Space {
    long cuda = 0;
    long math = 0;
    long apt = 0;
    long gcc = 0;
    long build_tools = 0;
  };

  std::vector<int> gcc;  // major versions, by preference
  VersionRange cuda_on_conda_forge;
  VersionRange cuda_in_wheels;
  Strings math_headers;
  Strings math_libraries;
  std::string left_out;  // a pattern
  Parts conda_forge;
  Parts wheels;
  Archives archives;
  std::vector<AptToolkit> apt;
  std::vector<DriverStub> driver_stubs;
  Space space;
};

struct ExpectedTrait {
  VersionRange gcc;
  std::string trait;
};

struct PackageManager {
  Strings install;
  std::string gxx;
  std::string python_headers;
};

struct LinuxRelease {
  std::string id;
  VersionRange release;
  std::string gxx;
  std::vector<int> gcc;
};

struct TorchBuild {
  Version release;  // 2.11
  Version cuda;
  Archs archs;

  /// "cu126": the name of its index, and the label of its version.
  std::string variant() const;
};

struct PublishedTorch {
  TorchBuild build;
  std::string processor;
  VersionRange python;
  VersionRange glibc;
};

enum class Breaks { kPrograms, kBuilds, kPip };

struct PackageDefect {
  std::string id;
  std::string package;
  VersionRange version;
  VersionRange torch;
  std::string without;  // a package whose presence cures it
  Breaks breaks;
  std::string says;
  std::string requirement;
};

struct PackagesPreset {
  std::string torch_index;
  FetchRules fetch;
  std::vector<ExpectedTrait> gcc_traits;
  std::map<std::string, PackageManager> managers;  // by their programs
  std::vector<LinuxRelease> distributions;
  std::vector<PublishedTorch> torch;
  std::vector<PackageDefect> defects;
};
const PackagesPreset& packages_preset();

}  // namespace cuext
