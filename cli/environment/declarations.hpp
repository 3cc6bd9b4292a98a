// All that a repository asks to have installed, from its requirement files and its instructions.
#pragma once

#include "cli/environment/instructions.hpp"

namespace cuext {

struct Declarations : Requirements {
  std::vector<Requirement> optional{};
  std::string python{};      // the authors' version, as "3.7"
  std::string cuda{};        // the same
  Strings unknown_to_pip{};  // conda's packages, each with its place
  Strings files{};           // that were read
};

/// Each package is there once, as the first to give it a version has it. Markers are judged for the authors' Python if
/// `as_pinned`. Throws BadInput.
Declarations read_declarations(const fs::path& root, const Instructions& instructions, const Pip& pip, bool as_pinned);

/// The name of its distribution, or else of its repository or folder, which is most often the same.
std::string likely_name(const Requirement& requirement);

/// Adds it unless that package is listed; then it only gives a version to one that has none. True if that changes
/// `list`.
bool merge_requirement(std::vector<Requirement>& list, const Requirement& requirement);

}  // namespace cuext
