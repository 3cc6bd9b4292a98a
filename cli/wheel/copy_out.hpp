// Copying a built project into a folder, which may hold an earlier build and files of the user's.
#pragma once

#include "cli/wheel/tree.hpp"

namespace cuext {

/// Throws Stop if copy_out() would replace a file of the user's.
void check_out(const Tree& tree, const fs::path& folder);

/// Makes `folder` importable, and removes what an earlier build of the same project left there and this one lacks.
/// Nothing is replaced until all is copied, and the next call completes one that was killed.
void copy_out(const Tree& tree, const fs::path& folder);

/// Removes from `folder` those files of `earlier` that `tree` lacks, unless they were edited.
void remove_dropped(const Receipt& earlier, const Tree& tree, const fs::path& folder);

}  // namespace cuext
