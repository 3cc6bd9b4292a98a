// Headers that a source counts on and no longer gets. The preprocessor is asked, so nothing is guessed.
#pragma once

#include "cli/compile/jobs.hpp"
#include "probes/source/source_scan.hpp"

namespace cuext {

enum class IncludeSearch { kCommon, kAll };

/// Preprocesses in `folder`, unless the names in the source leave no doubt.
std::vector<MissingInclude> find_missing_includes(const CompileJob& job, const SourceNames& names,
                                                  const fs::path& folder, IncludeSearch search);
/// For a caller that has the preprocessed source already.
std::vector<MissingInclude> find_missing_includes(const CompileJob& job, const SourceNames& names,
                                                  const std::function<std::string()>& preprocessed,
                                                  IncludeSearch search);

/// The headers of ports that cure an error in a compiler's `output`.
std::vector<MissingInclude> find_preludes(const CompileJob& job, std::string_view output);

/// `job`, with those headers before its source.
CompileJob with_includes(CompileJob job, const std::vector<MissingInclude>& missing);

Finding missing_include_finding(const std::string& owner, const std::vector<MissingInclude>& missing);

}  // namespace cuext
