// The sources of requirements, from git, an archive or an index. They are kept beside the fetched toolchains, so that
// `verify` can compare a binary with them.
#pragma once

#include "cli/targets/requirement.hpp"

namespace cuext {

/// The folder of the project that `requirement` names. A name stands for its newest sdist on the user's indexes and
/// those of `options`. Nothing of it is run. Throws Stop or BadInput.
fs::path fetch_source(const Requirement& requirement, const Pip& pip, const Strings& options = {});

/// The requirement that gives exactly this folder again, without any password; empty for a folder that was not fetched.
std::string origin_of(const fs::path& folder);

}  // namespace cuext
