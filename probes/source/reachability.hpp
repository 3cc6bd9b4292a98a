// Which declarations a source's own code leads to, going by names.
#pragma once

#include <span>

#include "probes/source/declarations.hpp"
#include "probes/util/text.hpp"

namespace cuext {

/// One of the ways in which a source was preprocessed.
struct ParsedPass {
  Preprocessed source;
  SourceDeclarations declarations;
  bool has_host_bodies = true;  // the libraries' functions that only the host can run keep their bodies
  std::vector<bool> is_kept{};  // for each declaration

  bool is_library(const Declaration& declaration) const;
  bool lacks_body(const Declaration& declaration) const;
};

/// Sets `is_kept`. A name that one of the passes mentions counts in all.
void mark_reachable(std::span<ParsedPass> passes, const Strings& implicit_names);

}  // namespace cuext
