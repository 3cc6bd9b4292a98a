// Reading a shared library without loading it, and the note that carries its fingerprint.
#pragma once

#include "probes/support/text.hpp"

namespace cuext {

struct Binary {
  Strings needed;                   // the libraries that it links
  std::optional<std::string> note;  // the fingerprint's text
  std::string problem;              // why it can't be read

  bool links_torch() const;
};

Binary read_binary(const fs::path& path);

/// Assembly that puts `text` into an allocated note, which `strip` therefore keeps.
std::string note_assembly(std::string_view text);

}  // namespace cuext
